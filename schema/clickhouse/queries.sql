-- Questions about a fleet. They run as they are on one server or on a cluster:
--     clickhouse-client --database gputrace --multiquery < queries.sql
--     clickhouse-client --database gputrace_all --multiquery < queries.sql
-- A condition on `day`, such as `day >= today() - 7`, skips the other months.

-- Which kernels take the most GPU time? An instrumented launch's time includes its probes.
SELECT kernel_name, count() AS launch_count, sum(duration_ns) / 1e9 AS gpu_seconds, uniqExact(host) AS hosts
FROM launches
GROUP BY kernel_name ORDER BY gpu_seconds DESC LIMIT 20;

-- Who used it, day by day?
SELECT day, user, uniqExact(job_id) AS jobs, sum(duration_ns) / 1e9 AS gpu_seconds
FROM launches
GROUP BY day, user ORDER BY day DESC, gpu_seconds DESC LIMIT 100;

-- Which GPU is slower than others of its model, at the same kernel and shape?
SELECT kernel_name, device_name, argMax(gpu, median_ns) AS slowest, max(median_ns) / min(median_ns) AS ratio
FROM (
    SELECT kernel_id, kernel_name, device_name, concat(host, ' ', assumeNotNull(device_uuid)) AS gpu,
           cityHash64(grid_x, grid_y, grid_z, block_x, block_y, block_z) AS shape,
           quantile(0.5)(assumeNotNull(duration_ns)) AS median_ns
    FROM launches
    WHERE NOT instrumented AND duration_ns > 0 AND device_uuid IS NOT NULL
    GROUP BY kernel_id, kernel_name, device_name, gpu, shape
)
GROUP BY kernel_id, kernel_name, device_name, shape HAVING count() > 1 ORDER BY ratio DESC LIMIT 20;

-- Which rank of a job has the most GPU time, so that the others wait for it?
SELECT job_id, argMax(rank, gpu_seconds) AS busiest_rank, max(gpu_seconds) / avg(gpu_seconds) AS over_mean
FROM (
    SELECT job_id, rank, sum(assumeNotNull(duration_ns)) / 1e9 AS gpu_seconds
    FROM launches
    WHERE job_id IS NOT NULL AND rank IS NOT NULL AND duration_ns > 0
    GROUP BY job_id, rank
)
GROUP BY job_id ORDER BY over_mean DESC LIMIT 20;

-- Which instructions does the fleet run, and with how many of a warp's 32 lanes?
SELECT opcode, sum(warp_count) AS warps, sum(thread_count) / warps AS lanes
FROM instruction_counts
WHERE warp_count > 0
GROUP BY opcode ORDER BY warps DESC LIMIT 20;

-- Which memory instructions waste the most sectors?
SELECT kernel_name, pc, opcode, sum(sectors - ideal_sectors) AS excess, uniqExact(session) AS session_count
FROM memory_sites
WHERE sectors > ideal_sectors
GROUP BY kernel_id, kernel_name, pc, opcode ORDER BY excess DESC LIMIT 20;

-- On which hosts do programs crash, or traces fall short?
SELECT host, state, count() AS session_count, sum(lost_record_count) AS lost_records
FROM sessions
WHERE state != 'complete' OR lost_record_count > 0
GROUP BY host, state ORDER BY session_count DESC LIMIT 20;

-- With --accesses: how many 128-byte lines of global memory do a launch's accesses start in?
SELECT session, process, launch_seq, count() AS requests, uniqExact(intDiv(assumeNotNull(address), 128)) AS line_count
FROM accesses
WHERE space = 'global' AND address IS NOT NULL
GROUP BY session, process, launch_seq ORDER BY line_count DESC LIMIT 20;
