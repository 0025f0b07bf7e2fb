create table ${t}things (id int, b string, c string, amount decimal(4,2), n int, place struct<x:int,y:string>, ts bigint)
using hudi tblproperties (type = '${type}', primaryKey = 'id', preCombineField = 'ts');
insert into ${t}things values (1, 'b1', 'c1', 12.34, 1, named_struct('x', 1, 'y', 'p'), 1), (2, 'b2', 'c2', 0.5, 2, null, 1);
update ${t}things set b = 'b2!', ts = 2 where id = 2;

alter table ${t}things drop column c;
alter table ${t}things rename column b to c;
alter table ${t}things add columns (b string comment 'again');
alter table ${t}things alter column amount type decimal(10,4);
alter table ${t}things alter column n type bigint;
alter table ${t}things rename column place.y to label;
insert into ${t}things (id, c, amount, n, place, ts, b) values (3, 'c3', 123456.7891, 3000000000, null, 1, 'b3');
select id, c, b, amount, n, place.label from ${t}things order by id;
--> 1 | b1 | None | 12.3400 | 1 | p
--> 2 | b2! | None | 0.5000 | 2 | None
--> 3 | c3 | b3 | 123456.7891 | 3000000000 | None
select id from ${t}things where c = 'b1' or b = 'b2!';
--> 1
