CREATE OR REPLACE VIEW `my-proj.sales.売上` AS
SELECT 4 AS a;
