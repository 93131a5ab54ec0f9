CREATE OR REPLACE VIEW `acme-shop.sales.paid_orders`
OPTIONS (
    description = "One row for each order that was paid"
)
AS
select
    o.order_id,
    o.ordered_on,
    c.country,
    `acme-shop.sales.to_euro`(o.amount, o.currency) as euros
from `acme-shop.raw.orders` o
join `acme-shop.raw.customers` c using (customer_id)
-- Refunds are reported separately.
where o.status = 'paid';
