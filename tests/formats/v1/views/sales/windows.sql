create view if not exists sales.windows as
select '''x
y''' as a;
