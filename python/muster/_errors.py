"""The exceptions of this package. A failed call raises grpc.RpcError instead."""


class SettingsError(Exception):
    """The scheduler's address, the token or the authority's certificate is missing or unusable."""
