CREATE OR REPLACE VIEW `acme-shop.sales.daily_orders`
OPTIONS (
    labels = [("tier", "gold")]
)
AS
select
    ordered_on,
    country,
    count(*) as orders,
    sum(euros) as revenue
from `acme-shop.sales.paid_orders`
group by ordered_on, country;
