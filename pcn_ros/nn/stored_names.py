"""Layers whose name in a state dict differs from their name in the code.

State-dict keys are a stored format: model folders and checkpoints hold them. To rename a layer, add it to
`STORED_NAMES`, and call `keep_stored_names` on the module that holds it.
"""

from typing import Any

from torch import nn

# Name in the code: name on disk.
STORED_NAMES = {
    # PoseNet
    "first_stage": "first_look",
    "first_stage_head": "glance",
    "second_stage": "second_look",
    # AnchorDecoder and its AttentionBlock
    "edge_mlp": "look",
    "attention_blocks": "confer",
    "query_key_value": "ask",
    "output_projection": "answer",
    "feed_forward": "think",
}
CODE_NAMES = {stored_name: code_name for code_name, stored_name in STORED_NAMES.items()}


def keep_stored_names(module: nn.Module) -> None:
    """Make `state_dict` and `load_state_dict` use the stored names for this module's own layers."""
    if hasattr(module, "register_state_dict_post_hook"):
        module.register_state_dict_post_hook(_after_saving)
        module.register_load_state_dict_pre_hook(_before_loading)
    else:
        # PyTorch 2.4 has the same two hooks, but only under private names.
        module._register_state_dict_hook(_after_saving)
        module._register_load_state_dict_pre_hook(_before_loading, with_module=True)


def _after_saving(module: nn.Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    _rename_layers(state, prefix, STORED_NAMES)


def _before_loading(module: nn.Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    _rename_layers(state, prefix, CODE_NAMES)


def _rename_layers(state: dict[str, Any], prefix: str, new_names: dict[str, str]) -> None:
    """Rename the layers directly under `prefix`, in place. All its keys are inserted again, to keep their order."""
    own_keys = [key for key in state if key.startswith(prefix)]
    for key in own_keys:
        layer, dot, rest = key.removeprefix(prefix).partition(".")
        state[prefix + new_names.get(layer, layer) + dot + rest] = state.pop(key)
