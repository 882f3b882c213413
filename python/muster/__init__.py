"""Talks to a Muster scheduler.

import muster
from muster.v1 import job_service_pb2, job_service_pb2_grpc

with muster.connect() as channel:
    jobs = job_service_pb2_grpc.JobServiceStub(channel)
    print(jobs.ListJobs(job_service_pb2.ListJobsRequest(), timeout=5))
"""

from muster._channel import connect
from muster._errors import SettingsError

__all__ = ["SettingsError", "connect"]
