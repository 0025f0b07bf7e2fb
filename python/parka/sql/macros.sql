-- What Spark means where DuckDB means something else, and a few calls would not say it.
-- A list of one, given to list_transform, names a value so that it is computed once.
-- Its fields take brackets: before a dot, DuckDB would prefer a user's column of that name.

-- Of the two instants that a repeated local hour stands for, Spark takes the first.
CREATE MACRO spark_instant(t) AS CASE
  WHEN CAST(CAST(t AS TIMESTAMPTZ) - INTERVAL 1 HOUR AS TIMESTAMP) = t
    THEN CAST(t AS TIMESTAMPTZ) - INTERVAL 1 HOUR
  ELSE CAST(t AS TIMESTAMPTZ) END;

CREATE MACRO spark_instant_in(zone, t) AS CASE
  WHEN timezone(zone, timezone(zone, t) - INTERVAL 1 HOUR) = t
    THEN timezone(zone, t) - INTERVAL 1 HOUR
  ELSE timezone(zone, t) END;

CREATE MACRO spark_strip(s) AS regexp_replace(s, '^[\x00-\x20]+|[\x00-\x20]+$', '', 'g');

CREATE MACRO spark_date(s) AS TRY_CAST(list_transform(
  [regexp_extract(spark_strip(s), '(?s)^\+?(\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?$', ['y', 'm', 'd'])],
  lambda p: nullif(nullif(p['y'], ''), '0000') || '-' || coalesce(nullif(p['m'], ''), '1') || '-' || coalesce(nullif(p['d'], ''), '1')
)[1] AS DATE);

-- The local time that text gives, and its zone or ''.
CREATE MACRO spark_time_parts(s) AS list_transform(
  [regexp_extract(spark_strip(s),
    '^\+?(\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[ T]([01]?\d|2[0-3])(?::([0-5]?\d)(?::([0-5]?\d)(?:\.(\d*))? *([A-Z+-][\w/:+-]*)?)?)?)?)?)?$',
    ['y', 'm', 'd', 'h', 'n', 's', 'f', 'zone'])],
  lambda p: {
    'zone': p['zone'],
    'local': TRY_CAST(
      nullif(p['y'], '') || '-' || coalesce(nullif(p['m'], ''), '1') || '-' || coalesce(nullif(p['d'], ''), '1')
        || ' ' || lpad(p['h'], 2, '0') || ':' || lpad(p['n'], 2, '0') || ':' || lpad(p['s'], 2, '0')
        || '.' || rpad(p['f'], 6, '0') AS TIMESTAMP)})[1];

-- In seconds; null unless the zone is an offset.
CREATE MACRO spark_offset(zone) AS CASE WHEN zone IN ('Z', 'UT', 'UTC', 'GMT') THEN 0 ELSE list_transform(
  [regexp_extract(zone, '^(?:UTC?|GMT)?([+-])(\d\d?)(?::?(\d\d))?$', ['sign', 'h', 'm'])],
  lambda z: TRY_CAST(z['sign'] || '1' AS INTEGER) * (TRY_CAST(z['h'] AS INTEGER) * 3600 + coalesce(TRY_CAST(z['m'] AS INTEGER), 0) * 60)
)[1] END;

CREATE MACRO spark_from_zone(zone, t) AS CASE
  WHEN spark_offset(zone) IS NULL THEN spark_instant_in(zone, t)
  ELSE timezone('UTC', t - to_seconds(spark_offset(zone))) END;

CREATE MACRO spark_to_zone(zone, t) AS CASE
  WHEN spark_offset(zone) IS NULL THEN timezone(zone, t)
  ELSE timezone('UTC', t) + to_seconds(spark_offset(zone)) END;

CREATE MACRO spark_timestamp(s) AS CASE
  WHEN regexp_matches(s, '^\s*T?\d\d?:\d') THEN error('a time without a date is no timestamp: ' || s)
  ELSE list_transform([spark_time_parts(s)], lambda t: CASE
    WHEN t['zone'] = '' THEN spark_instant(t['local']) ELSE spark_from_zone(t['zone'], t['local']) END)[1] END;

-- Java writes numbers from 1e7 up and below 1e-3 as 1.0E7.
CREATE MACRO spark_scientific(s) AS list_transform(
  [{'digits': replace(split_part(s, 'e', 1), '.', ''),
    'power': coalesce(TRY_CAST(split_part(s, 'e', 2) AS INTEGER), 0) + length(split_part(split_part(s, 'e', 1), '.', 1)) - 1}],
  lambda n: left(ltrim(n['digits'], '0'), 1) || '.' || coalesce(nullif(substr(trim(n['digits'], '0'), 2), ''), '0')
    || 'E' || (n['power'] - length(n['digits']) + length(ltrim(n['digits'], '0'))))[1];

-- Of a whole number below 2^63 with so many `bits` of precision, Java writes more than the shortest digits.
CREATE MACRO spark_float_text(x, bits) AS list_transform([x], lambda f: CASE
  WHEN isnan(f) THEN 'NaN'
  WHEN isinf(f) THEN if(f > 0, 'Infinity', '-Infinity')
  WHEN f = 0 OR (abs(f) >= 0.001 AND abs(f) < 1e7) THEN CAST(f AS VARCHAR)
  ELSE if(f < 0, '-', '') || spark_scientific(CASE
    WHEN abs(f) >= pow(2, bits) AND abs(f) < pow(2, 63) THEN CAST(round(CAST(abs(f) AS HUGEINT),
      -CAST(floor(greatest(length(bin(CAST(abs(f) AS BIGINT))) - bits - 2, 0) * log10(2)) AS INTEGER)) AS VARCHAR)
    ELSE CAST(abs(f) AS VARCHAR) END) END)[1];

-- Java writes decimals below 0.000001 as 1.50E-7, and a zero of that scale as 0E-9.
CREATE MACRO spark_decimal_text(plain, scale) AS list_transform([plain], lambda d: CASE
  WHEN NOT regexp_matches(d, '^-?0?\.0{6}') THEN d
  WHEN ltrim(d, '-0.') = '' THEN '0E-' || scale
  ELSE if(d[1] = '-', '-', '') || regexp_replace(ltrim(d, '-0.'), '^(.)(.)', '\1.\2')
    || 'E' || (length(ltrim(d, '-0.')) - 1 - scale) END)[1];

-- Of whole numbers, rounding halves away from zero.
CREATE MACRO spark_quotient(n, d) AS list_transform(
  [{'n': n, 'd': nullif(d, 0)}], lambda q: sign(q['n']) * sign(q['d']) * ((abs(q['n']) + abs(q['d']) // 2) // abs(q['d'])))[1];

-- Where Spark's substring and slice start, counted from 0. It may be negative.
CREATE MACRO spark_start(place, size) AS CASE WHEN place > 0 THEN place - 1 WHEN place < 0 THEN size + place ELSE place END;

CREATE MACRO spark_substring(s, place, size) AS list_transform([{'text': s, 'at': place, 'n': size}], lambda u: substr(u['text'],
  greatest(spark_start(u['at'], length(u['text'])), 0) + 1,
  CASE WHEN u['at'] IS NOT NULL AND u['n'] IS NOT NULL THEN greatest(u['n'] + least(spark_start(u['at'], length(u['text'])), 0), 0) END))[1];

-- Keeps the first of equal elements, null among them.
CREATE MACRO spark_distinct(items) AS list_transform([items], lambda a:
  list_filter(a, lambda x, i: list_position(a, x) = i))[1];

-- DuckDB's own keeps an accent with its letter.
CREATE MACRO spark_reverse(s) AS array_to_string(list_reverse(regexp_extract_all(s, '(?s).')), '');

-- Leaves nulls out. DuckDB's own takes only a constant separator.
CREATE MACRO spark_join(texts, separator) AS substr(
  array_to_string(list_transform(list_filter(texts, lambda j: j IS NOT NULL), lambda j: separator || j), ''),
  length(separator) + 1);

CREATE MACRO spark_interval_months(i) AS CAST(year(i) * 12 + month(i) AS INTEGER);

CREATE MACRO spark_interval_micros(i) AS epoch_us(i - to_months(spark_interval_months(i)));

-- Spark adds each whole 24 hours of an interval as a day of the calendar, and then the rest.
CREATE MACRO spark_later(t, i) AS t + to_months(spark_interval_months(i))
  + to_days(CAST(spark_interval_micros(i) // 86400000000 AS INTEGER))
  + to_microseconds(spark_interval_micros(i) % 86400000000);

-- Of the session's zone at an instant, as +0530.
CREATE MACRO spark_offset_text(t, colon) AS list_transform(
  [(epoch_us(CAST(t AS TIMESTAMP)) - epoch_us(t)) // 60000000],
  lambda o: printf('%s%02d%s%02d', if(o < 0, '-', '+'), abs(o) // 60, colon, abs(o) % 60))[1];

-- DuckDB writes the hexadecimal digits of control characters in lower case, and Spark in upper.
CREATE MACRO spark_json_string(s) AS list_transform([CAST(to_json(s) AS VARCHAR)], lambda j: CASE
  WHEN contains(j, '\u00') THEN array_to_string(list_transform(regexp_extract_all(j, '(?s)\\u....|\\.|[^\\]+'),
    lambda c: if(starts_with(c, '\u'), '\u' || upper(c[3:]), c)), '')
  ELSE j END)[1];

-- A JSON value without its quotes. Spark reads a fraction as a double, and writes that.
CREATE MACRO spark_json_text(part) AS list_transform([part], lambda j: CASE
  WHEN regexp_matches(j, '^-?\d+[.eE]') THEN spark_float_text(CAST(j AS DOUBLE), 53)
  ELSE json_extract_string(j, '$') END)[1];
