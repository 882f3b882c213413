"""The public API: messages and service stubs, generated from proto/muster/v1 by `./dev stubs`."""
