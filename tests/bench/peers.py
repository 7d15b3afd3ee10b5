"""The peers. Each drains the same packets as no-op jobs, and returns the seconds that it took."""

import asyncio
import json
import time

import asyncpg
import procrastinate
import psycopg
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager
from pgqueuer.types import QueueExecutionMode

BATCH = 500


def bare_loop(url, count):
    """Claim with SKIP LOCKED, parse, and mark done: the least that a worker could do."""
    claim = f"""
        update agent.tasks set status = 'claimed', attempts = attempts + 1, updated_at = now()
         where id in (select id from agent.tasks where queue = 'general' and status = 'queued'
                       order by priority, created_at limit {BATCH} for update skip locked)
        returning id, payload"""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("update agent.tasks set status = 'queued' where status = 'blocked'")
        started, done = time.perf_counter(), 0
        while ids := [task for task, _ in connection.execute(claim)]:
            connection.execute("update agent.tasks set status = 'done' where id = any(%s)", [ids])
            done += len(ids)
        assert done == count
        return time.perf_counter() - started


def with_pgqueuer(url, packets):
    async def drain():
        connection = await asyncpg.connect(url)
        queries = Queries(AsyncpgDriver(connection))
        await queries.install()
        jobs = [json.dumps(one).encode() for one in packets]
        await queries.enqueue(["noop"] * len(jobs), jobs, [0] * len(jobs))
        await connection.execute("vacuum analyze")
        manager, done = QueueManager(queries), []

        @manager.entrypoint("noop")
        async def noop(job):
            done.append(time.perf_counter())

        started = time.perf_counter()
        await manager.run(batch_size=BATCH, mode=QueueExecutionMode.drain)
        assert len(done) == len(jobs)
        await connection.close()
        # Up to its last job, so that its idle wait and shutdown are not held against it.
        return done[-1] - started

    return uvloop.run(drain())


def with_procrastinate(url, packets):
    app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=url))
    done = []

    @app.task(name="noop")
    async def noop(packet):
        done.append(time.perf_counter())

    async def drain():
        async with app.open_async():
            await app.schema_manager.apply_schema_async()
            await noop.batch_defer_async(*({"packet": one} for one in packets))
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("vacuum analyze")
            started = time.perf_counter()
            await app.run_worker_async(wait=False, concurrency=8, install_signal_handlers=False)
            assert len(done) == len(packets)
            return done[-1] - started

    return asyncio.run(drain())
