"""`%load_ext tinycuda`, after which cells and the user's modules get tinycuda.numpy for NumPy."""

import ast
from typing import Any

from tinycuda._scripts import loading
from tinycuda._scripts.rewriting import Rewriter
from tinycuda._scripts.runtime import swap_globals


class _Cells:
    def __init__(self) -> None:
        self._rewriter = Rewriter()

    def visit(self, tree: ast.Module) -> ast.Module:
        return self._rewriter.rewrite(tree)


_cells = _Cells()


def load_ipython_extension(shell: Any) -> None:
    loading.install()
    shell.ast_transformers.append(_cells)
    swap_globals(shell.user_ns)


def unload_ipython_extension(shell: Any) -> None:
    """Names that are bound already stay ours."""
    loading.uninstall()
    shell.ast_transformers.remove(_cells)
