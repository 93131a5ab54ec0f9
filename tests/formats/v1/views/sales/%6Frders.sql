CREATE OR REPLACE VIEW `my-proj.sales.orders` AS
SELECT 1 AS a;
