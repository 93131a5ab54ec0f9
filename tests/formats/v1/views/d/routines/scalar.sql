CREATE OR REPLACE FUNCTION `my-proj.d.scalar`(
    `order` ARRAY<STRUCT<a JSON>>,
    anything ANY TYPE,
    span RANGE<DATE>
)
RETURNS STRUCT<total NUMERIC, empty STRUCT<>>
AS (
    /* first */
    (1 + 2) -- last
)
OPTIONS (
    description = "Adds",
    data_governance_type = "DATA_MASKING"
);
