"""The routes. docs/guides/serving.md is their reference."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from signtext.core.accounting import Unused
from signtext.core.clip import Source
from signtext.core.errors import SigntextError
from signtext.features.front_ends import front_end
from signtext.formats.media import MAX_RATE
from signtext.formats.transcripts import render
from signtext.server import uploads
from signtext.server.access import Guard
from signtext.server.corrections import Correction, Corrections, Saved, default_folder
from signtext.server.jobs import Job, Jobs
from signtext.server.limits import MEGABYTE, MOST_JSON_BYTES, Limits
from signtext.server.streaming import EventResponse
from signtext.server.transcripts import Transcript, read_transcript
from signtext.server.translating import checked_duration, translate_upload

if TYPE_CHECKING:
    from signtext.translation.translator import Translator

log = logging.getLogger(__name__)

_PAGE = Path(__file__).with_name("page")
_DESCRIBED = {"name", "summary", "limits", "terms", "sign_language", "written_language"}

Name = Annotated[str, Query(max_length=1000)]


def create_app(
    translator: "Translator",
    limits: Limits = Limits(),  # noqa: B008
    corrections_folder: Path | None = None,
    token: str | None = None,
    origins: Sequence[str] = (),
) -> FastAPI:
    """Without a token, the app answers only requests that name a loopback host.

    `origins` are the other sites whose pages may call it, as `checked_origin` gives them.
    """
    model = translator.description
    if model.front_end is None or not front_end(model.front_end.kind).reads_media:
        raise SigntextError(f"the model {model.name} does not read video; use `signtext translate`")
    jobs = Jobs(limits.jobs)
    corrections = Corrections(corrections_folder or default_folder(model), model)
    upload = partial(
        uploads.body, most_bytes=limits.megabytes * MEGABYTE, idle_seconds=limits.idle_seconds
    )

    # FastAPI's own documentation pages load scripts from other sites, and its telemetry can be
    # told by the environment to send requests' details elsewhere.
    app = FastAPI(
        openapi_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        lifespan=lambda _: jobs.running(),
    )
    app.state.jobs, app.state.corrections = jobs, corrections
    app.add_middleware(Guard, token=token, origins=origins)
    if origins:
        # This is outside the guard, since a browser's preflight request carries no token.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=("GET", "POST", "DELETE"),
            allow_headers=("Authorization",),
            expose_headers=("Retry-After",),
        )
    app.add_middleware(uploads.Linger)
    for kind in (SigntextError, RequestValidationError, OSError):
        app.add_exception_handler(kind, _explain)

    async def admit(name: Name = "video") -> AsyncIterator[Job]:
        async with jobs.admit(uploads.stored_suffix(name)) as job:
            yield job

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "jobs": len(jobs)}

    @app.get("/api/model")
    async def describe() -> dict[str, Any]:
        return model.model_dump(include=_DESCRIBED) | {
            "direction": model.direction,
            "signs": sorted(model.glosses),
            "max_megabytes": limits.megabytes,
            "max_minutes": limits.minutes,
            "max_jobs": limits.jobs,
        }

    @app.post("/api/translations")
    async def translate(
        request: Request,
        job: Annotated[Job, Depends(admit)],
        name: Name = "video",
        fps: Annotated[float | None, Query(gt=0, le=MAX_RATE)] = None,
    ) -> Response:
        await uploads.store(upload(request), job.path)
        source = Source(job.path, fps=fps)
        work = partial(translate_upload, translator, corrections, source, name, limits.minutes)
        return EventResponse(jobs.run(job, work), limits.idle_seconds)

    @app.delete("/api/jobs/{job_id}", status_code=204)
    async def cancel(job_id: str) -> None:
        jobs.cancel(job_id)

    @app.post("/api/transcripts/{format}")
    async def transcribe(request: Request, format: str, guess: bool = False) -> Response:
        chunks = uploads.body(request, MOST_JSON_BYTES, limits.idle_seconds)
        given = uploads.parse(Transcript, b"".join([chunk async for chunk in chunks]))
        segments = [segment.for_writing() for segment in given.segments]
        text = await asyncio.to_thread(render, segments, format, input=given.input, guess=guess)
        return Response(text, media_type="text/plain")

    @app.post("/api/segments")
    async def load(
        request: Request, job: Annotated[Job, Depends(admit)], name: Name = "transcript.json"
    ) -> dict[str, Any]:
        await uploads.store(upload(request, most_bytes=MOST_JSON_BYTES), job.path)
        unused = Unused()
        with uploads.known_as(job.path, name):
            segments = await asyncio.to_thread(read_transcript, job.path, name, unused)
        return {"segments": list(map(asdict, segments)), "notes": unused.notes()}

    @app.post("/api/corrections", status_code=201)
    async def keep(
        request: Request, job: Annotated[Job, Depends(admit)], name: Name = "video"
    ) -> dict[str, int]:
        chunks = upload(request, most_bytes=limits.megabytes * MEGABYTE + MOST_JSON_BYTES)
        line, beyond = await uploads.first_line(chunks)
        correction = uploads.parse(Correction, line)
        await uploads.store(chunks, job.path, beyond)

        def save() -> Saved:
            with uploads.known_as(job.path, name):
                seconds = checked_duration(Source(job.path), limits.minutes)
                return corrections.save(job.path, seconds, correction)

        saved = await asyncio.to_thread(save)
        # The job would remove it only after the answer is sent.
        job.path.unlink()
        withdrawn = {"withdrawn": saved.withdrawn} if correction.withdrawn else {}
        return {"saved": saved.saved, "clips": saved.clips} | withdrawn

    @app.get("/")
    async def page() -> Response:
        return Response((_PAGE / "index.html").read_bytes(), media_type="text/html")

    app.mount("/page", StaticFiles(directory=_PAGE))
    return app


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return JSONResponse({"detail": f"{fault['loc'][-1]}: {fault['msg']}"}, 422)
    if isinstance(error, OSError):
        log.error("error: %s", error)
        return JSONResponse({"detail": f"the server could not store it: {error.strerror}"}, 507)
    return JSONResponse({"detail": str(error)}, 422)
