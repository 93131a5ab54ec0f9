CREATE OR REPLACE VIEW `acme-shop.reports.monthly_revenue` AS
with days as (
    select *
    from `acme-shop.sales.daily_orders`
)

select
    date_trunc(ordered_on, month) as month,
    country,
    sum(revenue) as revenue
from days
group by month, country;
