CREATE OR REPLACE MATERIALIZED VIEW `my-proj.sales.by_day`
PARTITION BY INTEGER_TRUNC(day, DAY)
OPTIONS (
    max_staleness = INTERVAL "0-0 0 1:0:0" YEAR TO SECOND,
    allow_non_incremental_definition = TRUE
)
AS
SELECT
    day,
    COUNT(*) AS n
FROM raw.orders
GROUP BY day;
