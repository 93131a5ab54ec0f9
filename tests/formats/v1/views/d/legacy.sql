#legacySQL
select  a   from [my-proj:raw.t] // it's legacy
