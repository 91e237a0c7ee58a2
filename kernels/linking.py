"""Helpers compiled only as far as linking needs.

Numba optimises each helper and makes machine code of it, then does both again within every caller. Only the last
round ever runs, so the others are skipped here. That rests on Numba's private names; with a release newer than those
tested, helpers go Numba's own slower way.
"""

import functools
from typing import Any

import numba

NEWEST_TESTED = (0, 68)


@functools.cache
def helper_options() -> dict[str, Any]:
    if numba.version_info.short > NEWEST_TESTED:
        return {}
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler import Compiler

    class LinkedLibrary(JITCodeLibrary):  # type: ignore[misc]
        def _optimize_final_module(self) -> None:
            pass

        def _finalize_final_module(self) -> None:
            self._finalized = True
            self._get_module_for_linking()  # The callers' copy, taken while its functions still count as defined.
            for function in self.get_defined_functions():
                function.linkage = "available_externally"
            super()._finalize_final_module()

    class HelperCompiler(Compiler):  # type: ignore[misc]
        def compile_extra(self, function: Any) -> Any:
            self.state.library = LinkedLibrary(self.state.targetctx.codegen(), function.__qualname__)
            return super().compile_extra(function)

    return {"pipeline_class": HelperCompiler}
