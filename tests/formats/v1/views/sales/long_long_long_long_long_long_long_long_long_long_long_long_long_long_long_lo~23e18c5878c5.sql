CREATE OR REPLACE VIEW `my-proj.sales.long_long_long_long_long_long_long_long_long_long_long_long_long_long_long_long_long_long_long_long_` AS
SELECT 6 AS a;
