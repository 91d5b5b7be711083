-- Questions about the log of page views that harness/clicks.py makes, in DuckDB's SQL.
-- The table `t` has text for the file's binary, and a date for its count of days.

-- count
SELECT count(*) FROM t;
-- count_rare
SELECT count(*) FROM t WHERE campaign > 0;
-- small_sums
SELECT avg(screen_y), sum(campaign), count(*) FROM t;
-- wide_mean
SELECT avg(cookie) FROM t;
-- visitors
SELECT count(DISTINCT visitor) FROM t;
-- vocabulary
SELECT count(DISTINCT terms) FROM t;
-- period
SELECT max(viewed_on), min(viewed_on) FROM t;
-- campaigns
SELECT campaign, count(*) AS n FROM t WHERE campaign > 0 GROUP BY campaign ORDER BY n DESC;
-- town_visitors
SELECT town, count(DISTINCT visitor) AS people FROM t GROUP BY town ORDER BY people DESC LIMIT 20;
-- town_profile
SELECT town, count(*) AS n, count(DISTINCT visitor), avg(screen_y), sum(reloaded)
FROM t GROUP BY town ORDER BY n DESC LIMIT 20;
-- handsets
SELECT handset, count(DISTINCT visitor) AS people
FROM t WHERE handset <> '' GROUP BY handset ORDER BY people DESC LIMIT 15;
-- handset_makers
SELECT handset, maker, count(DISTINCT visitor) AS people
FROM t WHERE handset <> '' GROUP BY handset, maker ORDER BY people DESC LIMIT 15;
-- top_terms
SELECT terms, count(*) AS n FROM t WHERE terms <> '' GROUP BY terms ORDER BY n DESC LIMIT 20;
-- terms_by_reach
SELECT terms, count(DISTINCT visitor) AS people
FROM t WHERE terms <> '' GROUP BY terms ORDER BY people DESC LIMIT 20;
-- terms_by_engine
SELECT terms, searched_with, count(*) AS n
FROM t WHERE terms <> '' GROUP BY terms, searched_with ORDER BY n DESC LIMIT 20;
-- top_visitors
SELECT visitor, count(*) AS n FROM t GROUP BY visitor ORDER BY n DESC LIMIT 5;
-- visitor_terms
SELECT terms, visitor, count(*) AS n FROM t GROUP BY terms, visitor ORDER BY n DESC LIMIT 5;
-- any_groups
SELECT terms, visitor, count(*) AS n FROM t GROUP BY terms, visitor LIMIT 20;
-- visitor_minutes
SELECT terms, visitor, extract(minute FROM epoch_ms(viewed_at * 1000)) AS past, count(*) AS n
FROM t GROUP BY terms, visitor, past ORDER BY n DESC LIMIT 5;
-- one_visitor
SELECT visitor FROM t WHERE visitor = 1234567890123456789;
-- page_search
SELECT count(*) FROM t WHERE page LIKE '%garden%';
-- page_search_terms
SELECT terms, count(*) AS n, max(page)
FROM t WHERE terms <> '' AND page LIKE '%garden%' GROUP BY terms ORDER BY n DESC LIMIT 20;
-- heading_search
SELECT terms, count(*) AS n, count(DISTINCT visitor), max(heading), max(page)
FROM t WHERE terms <> '' AND heading LIKE '%Garden%' AND page NOT LIKE '%/garden/%'
GROUP BY terms ORDER BY n DESC LIMIT 20;
-- latest_matches
SELECT * FROM t WHERE page LIKE '%garden%' ORDER BY viewed_at DESC LIMIT 10;
-- latest_terms
SELECT terms FROM t WHERE terms <> '' ORDER BY viewed_at DESC LIMIT 20;
-- first_terms
SELECT terms FROM t WHERE terms <> '' ORDER BY terms LIMIT 20;
-- latest_terms_sorted
SELECT terms FROM t WHERE terms <> '' ORDER BY viewed_at DESC, terms LIMIT 20;
-- page_lengths
SELECT site, count(*) AS n, avg(strlen(page)) AS bytes
FROM t WHERE page <> '' GROUP BY site HAVING count(*) >= 5000 ORDER BY bytes DESC LIMIT 20;
-- referring_hosts
SELECT regexp_replace(came_from, '^[a-z]+://(?:www\.|m\.)?([^/?#:]+).*', '\1') AS host, count(*) AS n,
  avg(strlen(came_from)) AS bytes, max(came_from)
FROM t WHERE came_from <> '' GROUP BY host HAVING count(*) >= 5000 ORDER BY bytes DESC LIMIT 20;
-- shifted_sums
SELECT {shifted_sums} FROM t;
-- engine_addresses
SELECT address, searched_with, count(*) AS n, avg(screen_y), sum(reloaded)
FROM t WHERE terms <> '' GROUP BY address, searched_with ORDER BY n DESC LIMIT 20;
-- repeated_searches
SELECT address, view_id, count(*) AS n, avg(screen_y), sum(reloaded)
FROM t WHERE terms <> '' GROUP BY address, view_id ORDER BY n DESC LIMIT 20;
-- repeated_views
SELECT address, view_id, count(*) AS n, avg(screen_y), sum(reloaded)
FROM t GROUP BY address, view_id ORDER BY n DESC LIMIT 20;
-- top_pages
SELECT page, count(*) AS n FROM t GROUP BY page ORDER BY n DESC LIMIT 20;
-- labelled_pages
SELECT 'all' AS report, page, count(*) AS n FROM t GROUP BY report, page ORDER BY n DESC LIMIT 20;
-- address_neighbours
SELECT address, address + 1 AS above, address - 1 AS below, address % 256 AS host, count(*) AS n
FROM t GROUP BY address, above, below, host ORDER BY n DESC LIMIT 20;
-- site_pages
SELECT page, count(*) AS n FROM t
WHERE site = 314 AND viewed_on BETWEEN '2025-03-01' AND '2025-03-31' AND reloaded = 0
  AND by_robot = 0 AND page <> ''
GROUP BY page ORDER BY n DESC LIMIT 20;
-- site_headings
SELECT heading, count(*) AS n FROM t
WHERE site = 314 AND viewed_on BETWEEN '2025-03-01' AND '2025-03-31' AND reloaded = 0
  AND by_robot = 0 AND heading <> ''
GROUP BY heading ORDER BY n DESC LIMIT 20;
-- site_exits
SELECT page, count(*) AS n FROM t
WHERE site = 314 AND viewed_on BETWEEN '2025-03-01' AND '2025-03-31' AND outbound = 1
  AND reloaded = 0 AND saved = 0
GROUP BY page ORDER BY n DESC LIMIT 20 OFFSET 800;
-- site_paths
SELECT page, CASE WHEN campaign = 0 AND searched_with = 0 THEN came_from ELSE '' END AS origin,
  channel, campaign, searched_with, count(*) AS n
FROM t WHERE site = 314 AND viewed_on BETWEEN '2025-03-01' AND '2025-03-31' AND reloaded = 0
GROUP BY page, origin, channel, campaign, searched_with ORDER BY n DESC LIMIT 20 OFFSET 800;
-- site_next_pages
SELECT viewed_on, page_key, count(*) AS n FROM t
WHERE site = 314 AND viewed_on BETWEEN '2025-03-01' AND '2025-03-31' AND reloaded = 0
  AND channel IN (-1, 2) AND came_from_key = 2718281828459045235
GROUP BY viewed_on, page_key ORDER BY n DESC LIMIT 20 OFFSET 60;
-- page_frames
SELECT frame_x, frame_y, count(*) AS n FROM t
WHERE site = 314 AND viewed_on BETWEEN '2025-03-01' AND '2025-03-31' AND reloaded = 0
  AND by_robot = 0 AND page_key = 3141592653589793238
GROUP BY frame_x, frame_y ORDER BY n DESC LIMIT 20 OFFSET 500;
-- site_minutes
SELECT date_trunc('minute', epoch_ms(viewed_at * 1000)) AS began, count(*) AS n FROM t
WHERE site = 314 AND viewed_on BETWEEN '2025-03-20' AND '2025-03-21' AND reloaded = 0
  AND by_robot = 0
GROUP BY began ORDER BY began LIMIT 20 OFFSET 600;
