CREATE OR REPLACE FUNCTION `acme-shop.sales.to_euro`(amount NUMERIC, currency STRING)
RETURNS NUMERIC
AS (
    case currency when 'USD' then amount * NUMERIC '0.9' else amount end
)
OPTIONS (
    description = "Converts at the budget rate"
);
