CREATE OR REPLACE AGGREGATE FUNCTION `my-proj.d.aggregate`(x INT64, divisor INT64 NOT AGGREGATE)
AS (
    SUM(x) / divisor
);
