create table ${t}stock (id int, name string, price decimal(6,2), ts bigint, shop string) using hudi
partitioned by (shop) tblproperties (type = '${type}', primaryKey = 'id', preCombineField = 'ts');
insert into ${t}stock values (1, 'axe', 10, 1, 'a'), (2, 'bow', 20, 1, 'a'), (3, 'cup', 30, 1, 'b'), (4, 'dye', 40, 1, 'b');

-- The first clause whose condition holds is the one that applies. Hudi would try the delete last.
merge into ${t}stock t
using (select * from values
  (1, 'gone', 0.00, 2L, 'a'), (2, 'bow', 5.00, 2L, 'a'), (3, 'mug', 99.00, 2L, 'b'), (5, 'egg', 1.50, 2L, 'b'), (6, 'gone', 0.00, 2L, 'b')
  as v(id, name, price, ts, shop)) s
on t.id = s.id
when matched and s.name = 'gone' then delete
when matched and s.price = 5 then update set t.id = s.id, t.name = s.name, t.price = s.price * 3, t.ts = s.ts, t.shop = s.shop
when matched and s.price > 0 then update set *
when not matched and s.name <> 'gone' then insert (id, price, ts, shop) values (s.id, s.price, s.ts, s.shop);
select id, name, price, ts from ${t}stock order by id;
--> 2 | bow | 15.00 | 2
--> 3 | mug | 99.00 | 2
--> 4 | dye | 40.00 | 1
--> 5 | None | 1.50 | 2

-- Of two source rows for one key the newer wins, and an older one than the table's loses.
merge into ${t}stock t
using (select * from values (3, 'new', 1.00, 4L, 'b'), (3, 'old', 2.00, 3L, 'b'), (2, 'late', 3.00, 1L, 'a') as v(id, name, price, ts, shop)) s
on t.id = s.id when matched then update set * when not matched then insert *;

-- Columns that are not assigned keep their values.
merge into ${t}stock t using (select 4 as id, 'ink' as name, 5L as ts, 'b' as shop) s on t.id = s.id
when matched then update set t.name = s.name, t.ts = s.ts;
select id, name, price, ts from ${t}stock order by id;
--> 2 | bow | 15.00 | 2
--> 3 | new | 1.00 | 4
--> 4 | ink | 40.00 | 5
--> 5 | None | 1.50 | 2
