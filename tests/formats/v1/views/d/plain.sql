CREATE OR REPLACE VIEW `my-proj.d.plain`
OPTIONS (
    description = "Says \"hi\"\nand C:\\temp; `x` \U00002028 é 🎉",
    friendly_name = "no",
    labels = [("team", ""), ("year", "0123")],
    tags = [("123/env", "prod")],
    expiration_timestamp = TIMESTAMP "2100-01-01 00:00:00.123 UTC",
    privacy_policy = "{\"aggregation_threshold_policy\": {\"privacy_unit_columns\": \"a\", \"threshold\": 50}}"
)
AS
-- top
SELECT
    1 AS a,
    '''x
y  ''' AS b -- end
;
