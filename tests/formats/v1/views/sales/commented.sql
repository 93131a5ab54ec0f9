-- Ask finance before changing this.
CREATE OR REPLACE VIEW `my-proj.sales.commented` AS
SELECT id
FROM raw.orders;
