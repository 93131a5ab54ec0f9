CREATE OR REPLACE MATERIALIZED VIEW `my-proj.d.materialized`
PARTITION BY RANGE_BUCKET(a, GENERATE_ARRAY(0, 100, 10))
CLUSTER BY b
OPTIONS (
    description = "Says \"hi\"\nand C:\\temp; `x` \U00002028 é 🎉",
    friendly_name = "no",
    labels = [("team", ""), ("year", "0123")],
    tags = [("123/env", "prod")],
    enable_refresh = FALSE,
    refresh_interval_minutes = 1.5,
    max_staleness = INTERVAL "0-0 0 4:0:0" YEAR TO SECOND
)
AS
SELECT
    a,
    b
FROM raw.t;
