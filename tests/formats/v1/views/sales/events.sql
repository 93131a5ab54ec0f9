CREATE OR REPLACE VIEW `my-proj.sales.events` AS
SELECT a
FROM `raw.events_*`;
