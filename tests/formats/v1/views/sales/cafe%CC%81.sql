CREATE OR REPLACE VIEW `my-proj.sales.café` AS
SELECT 5 AS a;
