"""The two services through which jobs are reached."""

from google.longrunning import operations_proto_pb2

from hannan.v1 import job_service_pb2

JOB_SERVICE = job_service_pb2.DESCRIPTOR.services_by_name["JobService"]
OPERATIONS = operations_proto_pb2.DESCRIPTOR.services_by_name["Operations"]
