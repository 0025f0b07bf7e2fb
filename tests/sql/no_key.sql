create table ${t}log using hudi tblproperties (type = '${type}') as
select * from values (1, 'a'), (1, 'a'), (2, 'b') as v(n, word);
insert into ${t}log values (3, 'c');
update ${t}log set word = upper(word) where n = 1;
delete from ${t}log where word = 'b';
select n, word from ${t}log order by n;
--> 1 | A
--> 1 | A
--> 3 | c

insert overwrite table ${t}log select n + 1, word from ${t}log where n = 3;
select n, word from ${t}log;
--> 4 | c
