CREATE OR REPLACE VIEW `my-proj.sales.my view` AS
SELECT 3 AS a;
