CREATE OR REPLACE VIEW `my-proj.sales.Orders` AS
SELECT 0 AS a;
