"""A channel to an NI gRPC device server. nidaqmx sets no deadline, so it could wait for ever."""

from typing import Any

import grpc


class _Deadline(grpc.UnaryUnaryClientInterceptor):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        return continuation(details._replace(timeout=self.seconds), request)


def reach(address: str, patience: float) -> Any:
    options = [
        ("grpc.enable_http_proxy", 0),
        ("grpc.use_local_subchannel_pool", 1),  # or a reconnection inherits the old back-off
        ("grpc.max_receive_message_length", -1),
    ]
    return grpc.intercept_channel(grpc.insecure_channel(address, options), _Deadline(patience))
