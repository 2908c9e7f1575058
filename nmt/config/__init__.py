"""The YAML config: its schema, and reading it from files and overrides."""

from nmt.config.loading import load_config, parse_config
from nmt.config.schema import Config, ModelConfig

__all__ = ["Config", "ModelConfig", "load_config", "parse_config"]
