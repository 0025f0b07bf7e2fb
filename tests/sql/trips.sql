-- A table partitioned by city, through each kind of change, and back.
create table ${t}trips (ts bigint, city string, uuid string, rider string, fare double) using hudi
partitioned by (city) tblproperties (type = '${type}', primaryKey = 'uuid', preCombineField = 'ts');

-- The partition column has moved to the end.
insert into ${t}trips values
  (10, 'u1', 'ann', 19.10, 'san_francisco'), (10, 'u2', 'bob', 27.70, 'san_francisco'),
  (10, 'u3', 'cy', 33.90, 'sao_paulo'), (10, 'u4', 'dee', 17.85, 'chennai');
select max(_hoodie_commit_time) from ${t}trips;
--> keep loaded

-- An insert is an upsert, in which the greater ordering value wins.
insert into ${t}trips (uuid, city, ts, rider, fare) values
  ('u1', 'san_francisco', 11, 'ann', 20), ('u2', 'san_francisco', 9, 'late', 0), ('u5', 'chennai', 10, null, 5);
update ${t}trips set fare = fare * 2, ts = ts + 1 where rider like 'c%' or rider is null;
select uuid, rider, fare, ts, _hoodie_partition_path from ${t}trips order by uuid;
--> u1 | ann | 20.0 | 11 | city=san_francisco
--> u2 | bob | 27.7 | 10 | city=san_francisco
--> u3 | cy | 67.8 | 11 | city=sao_paulo
--> u4 | dee | 17.85 | 10 | city=chennai
--> u5 | None | 10.0 | 11 | city=chennai
update ${t}trips set uuid = 'x';
--> error: the key column uuid cannot be updated

delete from ${t}trips where fare between 15 and 30 and rider <> 'ann';
select uuid from ${t}trips order by uuid;
--> u1
--> u3
--> u5

-- The deleted rows come back from the past, and lose to those that have changed since.
insert into ${t}trips select ts, uuid, rider, fare, city from ${t}trips timestamp as of '${loaded}';
select city, count(*), sum(fare) from ${t}trips group by city order by city;
--> chennai | 2 | 27.85
--> san_francisco | 2 | 47.7
--> sao_paulo | 1 | 67.8

insert overwrite ${t}trips partition (city = 'chennai') select 12, 'u6', 'eve', 1.5;
alter table ${t}trips drop partition (city = 'sao_paulo');
select uuid, city from ${t}trips order by uuid;
--> u1 | san_francisco
--> u2 | san_francisco
--> u6 | chennai
