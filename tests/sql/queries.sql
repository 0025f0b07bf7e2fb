-- Spark's meaning of each kind of query.
create or replace temporary view people as select * from values
  (1, 'ann', 10, 1.50, array('x', 'y')), (2, 'bob', 10, null, array()), (3, null, 20, 2.25, null), (4, 'dee', null, 2.25, array('z'))
  as v(id, name, team, pay, tags);
create or replace temporary view teams as select * from values (10, 'red'), (30, 'blue') as v(team, colour);

select name from people order by name limit 2;
--> None
--> ann
select name from people order by name desc limit 2 offset 2;
--> ann
--> None
select id from people order by pay desc nulls first, 1 desc;
--> 2
--> 4
--> 3
--> 1
select team, count(*), count(pay), sum(pay), avg(pay), avg(id), typeof(sum(id)) from people group by 1 order by team;
--> None | 1 | 1 | 2.25 | 2.250000 | 4.0 | bigint
--> 10 | 2 | 1 | 1.50 | 1.500000 | 1.5 | bigint
--> 20 | 1 | 1 | 2.25 | 2.250000 | 3.0 | bigint
select id % 2 as odd, max(id) as id from people group by odd having id > 3 and sum(team) > 0;
--> 0 | 4
select count(distinct team, pay), count_if(id > 1), sum(id) filter (where team = 10), max_by(name, id), min_by(pay, -id), sort_array(collect_set(pay)), collect_list(name) filter (where id > 9) from people;
--> 2 | 3 | 3 | dee | 2.25 | [Decimal('1.50'), Decimal('2.25')] | []
select round(stddev(id), 6), percentile(id, 0.25), median(id), percentile_approx(id, 0.5), bool_and(id > 0), first(name, true), round(corr(id, team), 6) from people;
--> 1.290994 | 1.75 | 2.5 | 2 | True | ann | 0.866025
select count(*), sum(id), avg(pay), max(name) from people where false;
--> 0 | None | None | None
select team, grouping(team), count(*) from people where team > 0 group by rollup(team) order by 2, 1;
--> 10 | 0 | 2
--> 20 | 0 | 1
--> None | 1 | 3
select pay, count(*) from people group by all order by all;
--> None | 1
--> 1.50 | 1
--> 2.25 | 2
select id, rank() over w, sum(id) over w, lag(id, 1, -1) over (order by id), last(name) ignore nulls over (order by id), avg(pay) over (order by id rows 1 preceding)
from people window w as (order by pay) order by id;
--> 1 | 2 | 3 | -1 | ann | 1.500000
--> 2 | 1 | 2 | 1 | bob | 1.500000
--> 3 | 3 | 10 | 2 | bob | 2.250000
--> 4 | 3 | 10 | 3 | dee | 2.250000
select id + 1 as next, next * 2 from people where id = 1;
--> 2 | 4
select distinct pay from people order by pay;
--> None
--> 1.50
--> 2.25

select team, id, colour from people full join teams using (team) order by 1, 2;
--> None | 4 | None
--> 10 | 1 | red
--> 10 | 2 | red
--> 20 | 3 | None
--> 30 | None | blue
select * from teams natural join (select id, team from people) p order by id;
--> 10 | red | 1
--> 10 | red | 2
select id from people p left anti join teams t on p.team = t.team order by id;
--> 3
--> 4
select p.id, t.* from people p, teams t where p.id * 10 = t.team order by 1;
--> 1 | 10 | red
--> 3 | 30 | blue
select id, (select max(colour) from teams t where t.team = p.team), exists (select 1 from teams t where t.team > p.team) from people p where id > 1 order by id;
--> 2 | red | True
--> 3 | None | True
--> 4 | None | False
select count(*) from teams where team not in (select team from people);
--> 0
select id from people where (team, 'red') in (select team, colour from teams) order by id;
--> 1
--> 2
select id, twice from people, lateral (select id * 2 as twice) where id = 2;
--> 2 | 4

with small(n) as (select id from people where id < 3), both as (select n from small union all select 2.5)
select n from both except select 1 order by n;
--> 2.0
--> 2.5
select 1 union select 2 intersect select 3;
--> 1
select pay from people except all select 2.25 order by 1;
--> None
--> 1.50
--> 2.25
select id, place, tag from people lateral view outer posexplode(tags) t as place, tag order by id, place;
--> 1 | 0 | x
--> 1 | 1 | y
--> 2 | None | None
--> 3 | None | None
--> 4 | 0 | z
select id, explode(map('k', id)) as (key, value) from people where id = 4;
--> 4 | k | 4
select s.* from (select struct(id, name) as s from people where id = 1);
--> 1 | ann
select sum(id) from range(1, 10, 3);
--> 12
select * from (select team, pay, id from people where team > 0) pivot (count(id) for team in (10 as ten, 20)) order by pay;
--> None | 1 | None
--> 1.50 | 1 | None
--> 2.25 | None | 1
select * from (select id, team, id * 2 as twice from people where id = 4) unpivot (n for kind in (team, twice));
--> 4 | twice | 8

select count(*) from people where false group by rollup(team);
--> none
select 'a', count(*) from people where false group by all;
--> none
select team, grouping_id(), count(*) from people where team > 0 group by rollup(team) order by 2, 1;
--> 10 | 0 | 2
--> 20 | 0 | 1
--> None | 1 | 3
select 1 union all select 2.5 union all select 'a' order by 1;
--> 1.0
--> 2.5
--> a
select id, team in (select team from teams), team not in (select team from teams) from people order by id;
--> 1 | True | False
--> 2 | True | False
--> 3 | False | True
--> 4 | False | False
select * from (select id, team from people) p left semi join teams using (team) order by id;
--> 10 | 1
--> 10 | 2
select p.* from (select id, team from people) p join teams using (team) order by id;
--> 10 | 1
--> 10 | 2
select id from people order by struct(pay, name), id;
--> 2
--> 1
--> 3
--> 4
select array(team) as teams, count(*) from people group by 1 order by teams desc;
--> [20] | 1
--> [10] | 2
--> [None] | 1
select max(struct(pay, id)).id, min(struct(pay, id)).id, min_by(id, array(pay)), mode(team), count(interval 1 day * team) from people;
--> 4 | 2 | 2 | 10 | 3
select percentile_disc(0.5) within group (order by id), percentile_cont(0.25) within group (order by id desc) from people;
--> 2.0 | 3.25
select team, sum(id) as id from people group by team having count(*) filter (where id > 3) > 0;
--> None | 4
select * from (select team, id from people) pivot (sum(id) + 1 for team in ('10', 20));
--> 4 | 4
select * from (select team, name from people) pivot (count(name) as n, max(name) as last for team in (10, 30));
--> 2 | bob | 0 | None
select id, k, v from people lateral view stack(2, 'id', id, 'team', team) s as k, v where id > 2 order by id, k;
--> 3 | id | 3
--> 3 | team | 20
--> 4 | id | 4
--> 4 | team | None
select id, x, y from people lateral view json_tuple(to_json(struct(name, team)), 'name', 'team') j as x, y where id > 2 order by id;
--> 3 | None | 20
--> 4 | dee | None
select substr(u, -1), q / 3, cast(p as date), cast(n as string) from (select name as u, pay as q, '2024-1-2' as p, id * 1e10 as n from people where id = 1);
--> n | 0.500000 | 2024-01-02 | 1.0E10
select substring_index('1ann2', name, 1), array_join(tags, name) from people where id = 1;
--> 1 | xanny

select sum(big * big) from (select cast(123456789012.34 as decimal(15,2)) + id * 0 as big from people);
--> 60966315012949738210689.1024
select sum(big * big) from (select cast(123456789012.34 + id * 0 as decimal(15,2)) as big from people);
--> 60966315012949738210689.1024
select name, count(*) from people;
--> error: GROUP BY
select (select id from people);
--> error: More than one row
select team from people, teams;
--> error: team is ambiguous
