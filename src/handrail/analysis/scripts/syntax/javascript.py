"""JavaScript and TypeScript, from tree-sitter's tree.

Three forms have no match in Python, and the evaluator knows them as assignment targets: a `Dict` is an object pattern,
`target or default` is a default value, and a `NamedExpr` assigns without declaring.
"""

import ast
import re
from functools import cache
from typing import Any

from tree_sitter import Language, Node, Parser

from handrail.analysis.scripts.values import Closure, Coalesce, New
from handrail.core.flow import UNKNOWN

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": ""}
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_COMPARISONS: dict[str, ast.cmpop] = {
    **dict.fromkeys(("==", "==="), ast.Eq()),
    **dict.fromkeys(("!=", "!=="), ast.NotEq()),
    "<": ast.Lt(),
    "<=": ast.LtE(),
    ">": ast.Gt(),
    ">=": ast.GtE(),
    "in": ast.In(),
}
_ARITHMETIC: dict[str, ast.operator] = {"+": ast.Add(), "-": ast.Sub(), "*": ast.Mult()}
_FUNCTIONS = ("arrow_function", "function_expression", "generator_function", "method_definition")
_DECLARED_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_TRANSPARENT = [f"{kind}_expression" for kind in ("parenthesized", "await", "as", "satisfies", "non_null")]
_LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
_MAIN_TEST = re.compile(r"require\.main|import\.meta\.url|__filename")
_UNKNOWN = ast.Constant(UNKNOWN)


@cache
def _parser(typed: bool) -> Parser:
    if typed:
        import tree_sitter_typescript

        return Parser(Language(tree_sitter_typescript.language_typescript()))
    import tree_sitter_javascript

    return Parser(Language(tree_sitter_javascript.language()))


def parse(code: str, path: str) -> tuple[list[ast.stmt], bool]:
    source = code.encode(errors="replace")
    root = _parser(path.endswith(("ts", "tsx"))).parse(source).root_node
    if root.has_error and not path:
        root = _parser(True).parse(source).root_node
    return _block(root), not root.has_error


def _text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def _children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def _assign(target: ast.expr, value: ast.expr) -> ast.stmt:
    return ast.Assign([target], value)


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _is_hoisted(node: Node) -> bool:
    declaration = node.child_by_field_name("declaration") or node
    return declaration.type in _DECLARED_FUNCTIONS or node.type == "import_statement"


def _block(node: Node | None) -> list[ast.stmt]:
    if node is None:
        return []
    if node.type not in ("program", "statement_block", "else_clause", "finally_clause", "ERROR"):
        return _statement(node)
    return _statements(sorted(_children(node), key=lambda child: not _is_hoisted(child)))


def _statements(nodes: list[Node]) -> list[ast.stmt]:
    return [statement for node in nodes for statement in _block(node)]


def _statement(node: Node) -> list[ast.stmt]:
    field, children = node.child_by_field_name, _children(node)
    match node.type:
        case "expression_statement":
            return [ast.Expr(_expression(child)) for child in children]
        case "lexical_declaration" | "variable_declaration":
            return _statements(children)
        case "variable_declarator" | "field_definition" | "public_field_definition":
            return [_assign(_pattern(field("name") or field("property")), _expression(field("value")))]
        case "function_declaration" | "generator_function_declaration" | "method_definition":
            return [_assign(_name(_text(field("name"))), _function(node))]
        case "class_declaration" | "abstract_class_declaration":
            heritage = [_children(child)[0] for child in children if child.type == "class_heritage"]
            bases = [_expression(base.child_by_field_name("value") or base) for base in heritage]
            return [ast.ClassDef(_text(field("name")), bases, [], _statements(_children(field("body"))), [])]
        case "import_statement" | "export_statement":
            return _module_statement(node)
    return [ast.Expr(_expression(node))] if node.type.endswith("_expression") else _control_flow(node)


def _control_flow(node: Node) -> list[ast.stmt]:
    field, children = node.child_by_field_name, _children(node)
    match node.type:
        case "if_statement":
            return [ast.If(_expression(field("condition")), _block(field("consequence")), _block(field("alternative")))]
        case "switch_statement":
            return _switch(_expression(field("value")), _children(field("body")))
        case "for_in_statement":
            items = _expression(field("right"))
            if _text(field("operator")) == "in":
                items = ast.Call(ast.Attribute(_name("Object"), "keys", ast.Load()), [items], [])
            return [ast.For(_pattern(field("left")), items, _block(field("body")), [])]
        case "for_statement":
            return _counting_loop(node)
        case "while_statement" | "do_statement":
            test = _expression(field("condition")) if node.type == "while_statement" else _UNKNOWN
            return [ast.While(test, _block(field("body")), [])]
        case "try_statement":
            handler = field("handler")
            handlers = [ast.ExceptHandler(None, None, _block(handler.child_by_field_name("body")))] if handler else []
            return [ast.Try(_block(field("body")), handlers, [], _block(field("finalizer")))]
        case "return_statement":
            return [ast.Return(_expression(children[0]) if children else None)]
        case "throw_statement":
            return [ast.Raise()]
        case "break_statement" | "continue_statement":
            return [ast.Break() if _leaves_loop(node) else ast.Continue()]
        case "labeled_statement":
            return _block(field("body"))
    return []


def _leaves_loop(jump: Node) -> bool:
    around = jump.parent
    while around and around.type not in (*_LOOPS, "switch_statement"):
        around = around.parent
    return jump.type == "break_statement" and not _children(jump) and around is not None and around.type in _LOOPS


def _switch(subject: ast.expr, cases: list[Node]) -> list[ast.stmt]:
    """A chain of `if`s. A case with no statements shares those of the next."""
    chain: list[ast.stmt] = []
    body: list[ast.stmt] = []
    for case in reversed(cases):
        own = case.children_by_field_name("body")
        own = _children(own[0]) if len(own) == 1 and own[0].type == "statement_block" else own
        body = _statements([node for node in own if node.type != "break_statement"]) if own else body
        value = case.child_by_field_name("value")
        chain = [ast.If(ast.Compare(subject, [ast.Eq()], [_expression(value)]), body, chain)] if value else body
    return chain


def _counting_loop(node: Node) -> list[ast.stmt]:
    field = node.child_by_field_name
    start, body = _block(field("initializer")), _block(field("body"))
    condition = field("condition")
    if condition and condition.type == "expression_statement":
        condition = _children(condition)[0]
    counts_up = re.fullmatch(r"\w+\s*(\+\+|\+=\s*1)|\+\+\w+", _text(field("increment")))
    match _expression(condition):
        case ast.Compare(left=ast.Name() as counter, ops=[ast.Lt() | ast.LtE() as op], comparators=[end]) if counts_up:
            end = ast.BinOp(end, ast.Add(), ast.Constant(int(isinstance(op, ast.LtE))))
            return [*start, ast.For(counter, ast.Call(_name("range"), [counter, end], []), body, [])]
    return [*start, ast.While(_UNKNOWN, [ast.If(_UNKNOWN, body, []), ast.Expr(_expression(field("increment")))], [])]


def _module_statement(node: Node) -> list[ast.stmt]:
    field = node.child_by_field_name
    if declaration := field("declaration"):
        name = declaration.child_by_field_name("name")
        is_default = name and any(child.type == "default" for child in node.children)
        return _statement(declaration) + ([_assign(_name("default"), _name(_text(name)))] if is_default else [])
    if value := field("value"):
        return [_assign(_name("default"), _expression(value))]
    source = _text(field("source"))[1:-1]
    parts = [part for clause in _children(node) if clause.type.endswith("_clause") for part in _children(clause)]
    parts = [inner for part in parts for inner in (_children(part) if part.type == "named_imports" else [part])]
    aliases, statements = [], list[ast.stmt]()
    for part in parts:
        if part.type == "namespace_import":
            statements.append(ast.Import([ast.alias(source, _text(_children(part)[0]))]))
        elif part.type == "identifier":
            aliases.append(ast.alias("default", _text(part)))
        elif part.type.endswith("_specifier"):
            imported, alias = (_text(part.child_by_field_name(key)) for key in ("name", "alias"))
            aliases.append(ast.alias(imported, alias or imported))
    if not source:
        return [_assign(_name(alias.asname or ""), _name(alias.name)) for alias in aliases]
    if any(child.type == "type" for child in node.children):
        return []
    everything = [ast.alias("*")] if node.type == "export_statement" else []
    return [*statements, ast.ImportFrom(source, aliases or everything, 0)]


def _function(node: Node) -> Closure:
    field = node.child_by_field_name
    parameters = [single] if (single := field("parameter")) else _children(field("parameters"))

    def translate() -> list[ast.stmt]:
        body = field("body")
        binding = _assign(ast.List([_pattern(parameter) for parameter in parameters], ast.Store()), _name("arguments"))
        is_block = body is not None and body.type == "statement_block"
        return [
            binding,
            *map(_keep_as_field, filter(_is_field, parameters)),
            *(_block(body) if is_block else [ast.Return(_expression(body))]),
        ]

    return Closure(translate, len(parameters))


def _is_field(parameter: Node) -> bool:
    """TypeScript's `constructor(private db: Db)`."""
    return any(child.type in ("accessibility_modifier", "readonly") for child in parameter.children)


def _keep_as_field(parameter: Node) -> ast.stmt:
    name = _text(parameter.child_by_field_name("pattern"))
    return _assign(ast.Attribute(_name("this"), name, ast.Store()), _name(name))


def _key(node: Node | None) -> ast.expr:
    if node and node.type == "computed_property_name":
        return _expression(_children(node)[0])
    return _expression(node) if node and node.type == "string" else ast.Constant(_text(node))


def _pattern(node: Node | None) -> ast.expr:
    if node is None:
        return _UNKNOWN
    field, children = node.child_by_field_name, _children(node)
    match node.type:
        case "required_parameter" | "optional_parameter" | "assignment_pattern" | "object_assignment_pattern":
            target, default = _pattern(field("pattern") or field("left")), field("value") or field("right")
            return ast.BoolOp(ast.Or(), [target, _expression(default)]) if default else target
        case "rest_pattern":
            return ast.Starred(_pattern(children[0]), ast.Store())
        case "array_pattern":
            return ast.List(_elements(node, _pattern), ast.Store())
        case "object_pattern":
            keys = [_key(c.child_by_field_name("key") or c.child_by_field_name("left") or c) for c in children]
            targets = [_pattern(c.child_by_field_name("value") if c.type == "pair_pattern" else c) for c in children]
            return ast.Dict(list(keys), targets)
        case "shorthand_property_identifier_pattern" | "property_identifier" | "private_property_identifier":
            return _name(_text(node))
    return _expression(node)


def _elements(node: Node, translate: Any) -> list[ast.expr]:
    """With a place for each gap, as in `[, , target]`."""
    elements: list[ast.expr] = []
    previous = ""
    for child in node.children:
        if child.is_named and child.type != "comment":
            elements.append(translate(child))
        elif child.type == "," and previous in ("[", ","):
            elements.append(_UNKNOWN)
        previous = child.type
    return elements


def _string_part(node: Node) -> ast.expr:
    if node.type == "template_substitution":
        return _expression(next(iter(_children(node)), None))
    text = _text(node)
    if node.type != "escape_sequence":
        return ast.Constant(text)
    if text[1] in "xu" and len(text) > 2:
        return ast.Constant(chr(min(int(text[2:].strip("{}"), 16), 0xFFFD)))
    return ast.Constant(_ESCAPES.get(text[1], text[1]))


def _shell_template(node: Node) -> ast.expr:
    """zx's and Bun's `$` put each value in as quoted words."""
    return ast.JoinedStr(
        [
            ast.Call(_name("(words)"), [_string_part(part)], [])
            if part.type == "template_substitution"
            else _string_part(part)
            for part in _children(node)
        ]
    )


def _expression(node: Node | None) -> ast.expr:
    if node is None:
        return ast.Constant(None)
    kind, field = node.type, node.child_by_field_name
    if kind in ("identifier", "this", "super", "shorthand_property_identifier", "import", "meta_property"):
        return _name(_text(node))
    if kind in _CONSTANTS:
        return ast.Constant(_CONSTANTS[kind])
    if kind in _FUNCTIONS:
        return _function(node)
    children = _children(node)
    match kind:
        case "string" | "template_string":
            return ast.JoinedStr([_string_part(child) for child in children])
        case "regex":
            return ast.Call(_name("RegExp"), [ast.Constant(_text(field(name))) for name in ("pattern", "flags")], [])
        case "number":
            digits = _text(node).replace("_", "")
            return ast.Constant(int(digits)) if digits.isdecimal() and len(digits) < 19 else _UNKNOWN
        case "member_expression":
            if _text(node) == "import.meta.main":
                return _name("__is_main__")
            return ast.Attribute(_expression(field("object")), _text(field("property")), ast.Load())
        case "subscript_expression":
            return ast.Subscript(_expression(field("object")), _expression(field("index")), ast.Load())
        case "call_expression" | "new_expression":
            return _call(node)
        case "array":
            return ast.List(_elements(node, _expression), ast.Load())
        case "object":
            keys = [c.child_by_field_name("key") or c.child_by_field_name("name") or c for c in children]
            values = [_expression(c.child_by_field_name("value") if c.type == "pair" else c) for c in children]
            return ast.Dict([None if key.type == "spread_element" else _key(key) for key in keys], values)
        case "spread_element":
            return ast.Starred(_expression(children[0]), ast.Load())
    return _operation(node)


def _call(node: Node) -> ast.expr:
    field = node.child_by_field_name
    callee, given = _expression(field("function") or field("constructor")), field("arguments")
    match callee:
        case ast.Subscript(value=owner, slice=ast.JoinedStr(values=[ast.Constant(value=str(method))])):
            callee = ast.Attribute(owner, method, ast.Load())
    if given and given.type == "template_string":
        is_shell = _text(field("function")).partition("(")[0].endswith("$")
        args = [_shell_template(given) if is_shell else _expression(given)]
    else:
        args = [_expression(arg) for arg in _children(given)]
    is_object = node.type == "new_expression" and _text(field("constructor")) != "Promise"  # that stands for its result
    return (New if is_object else ast.Call)(callee, args, [], lineno=node.start_point[0] + 1)


def _operation(node: Node) -> ast.expr:
    field, children = node.child_by_field_name, _children(node)
    match node.type:
        case "ternary_expression":
            return ast.IfExp(*(_expression(field(name)) for name in ("condition", "consequence", "alternative")))
        case "assignment_expression" | "augmented_assignment_expression":
            target: Any = _pattern(field("left"))
            is_plain = node.type == "assignment_expression"
            return ast.NamedExpr(target, _expression(field("right")) if is_plain else _binary(node))
        case "update_expression":
            target = _expression(field("argument"))
            return ast.NamedExpr(target, _UNKNOWN)
        case "binary_expression":
            return _binary(node)
        case "unary_expression":
            return _unary(_text(field("operator")), _expression(field("argument")))
        case "sequence_expression":
            return ast.Subscript(ast.List([_expression(c) for c in children], ast.Load()), ast.Constant(-1), ast.Load())
    return _expression(children[0]) if children and node.type in _TRANSPARENT else _UNKNOWN


def _unary(operator: str, operand: ast.expr) -> ast.expr:
    if operator == "delete" and isinstance(operand, ast.Attribute | ast.Subscript):
        key = ast.Constant(operand.attr) if isinstance(operand, ast.Attribute) else operand.slice
        return ast.Call(ast.Attribute(_name("Reflect"), "deleteProperty", ast.Load()), [operand.value, key], [])
    return ast.UnaryOp({"!": ast.Not(), "-": ast.USub()}.get(operator, ast.Invert()), operand)


def _binary(node: Node) -> ast.expr:
    field = node.child_by_field_name
    operator, left, right = _text(field("operator")), _expression(field("left")), _expression(field("right"))
    if node.type == "augmented_assignment_expression":
        operator = operator[:-1]
    if operator in _COMPARISONS:
        if _MAIN_TEST.search(_text(node)):
            left, right = _name("__is_main__"), ast.Constant(True)
        return ast.Compare(left, [_COMPARISONS[operator]], [right])
    if operator in ("&&", "||", "??"):
        return ast.BoolOp({"&&": ast.And(), "||": ast.Or(), "??": Coalesce()}[operator], [left, right])
    return ast.BinOp(left, _ARITHMETIC.get(operator, ast.MatMult()), right)
