//! Vectors, in the extensions to C that gcc and clang share.
//!
//! What those lack is a small function: one of the compiler's built-ins where it has one for this processor, and else
//! the scalar step in each lane. No header is included, since reading one takes longer than compiling a kernel.

use girih_ir::{BinaryOp, UnaryOp};
use girih_tile::{DType, Kind};

use super::dialect::{expand, type_name};
use super::{Printer, name};
use crate::loops::{BufferId, Expression, Operand, Variable};

const PRELUDE: &str = "#ifndef __has_builtin
#define __has_builtin(name) 0
#endif
#define VECTOR(T, lanes) typedef T T##x##lanes __attribute__((vector_size(sizeof(T) * lanes))); \\
  typedef T##x##lanes T##x##lanes##_stored __attribute__((aligned(1), may_alias));
typedef char c8; typedef long long c64;
";

/// A way to spell a function on some processors: the macro that they define, a built-in, and the expression. In that,
/// `$0` is the built-in.
type Way = (&'static str, String, String);

impl Printer<'_> {
    pub(super) fn vector_definitions(&self) -> String {
        let definitions: String = self.definitions.iter().map(|(_, text)| format!("{text}\n")).collect();
        if definitions.is_empty() { definitions } else { format!("{PRELUDE}{definitions}\n") }
    }

    pub(super) fn vector_type(&mut self, dtype: DType, lanes: u8) -> String {
        self.named_type(&type_name(dtype), lanes.into())
    }

    /// A constant is repeated in each lane.
    pub(super) fn in_lanes(&mut self, operand: Operand, lanes: u8) -> String {
        match operand {
            Operand::Constant(_) if lanes > 1 => self.splat(operand, lanes),
            _ => self.operand(operand),
        }
    }

    pub(super) fn elements(&mut self, buffer: BufferId, offset: Operand, dtype: DType, lanes: u8) -> String {
        match lanes {
            1 => self.element(buffer, offset),
            _ => format!("*({}_stored *)&{}", self.vector_type(dtype, lanes), self.element(buffer, offset)),
        }
    }

    /// A function that stores such a vector past the cache if its address is aligned. Short ones would not fill a line in time.
    pub(super) fn stream(&mut self, dtype: DType, lanes: u8) -> Option<String> {
        let bytes = Some(usize::from(lanes) * dtype.size()).filter(|bytes| [32, 64].contains(bytes))?;
        let (ty, words) = (self.vector_type(dtype, lanes), self.named_type("c64", bytes / 8));
        let plainly = format!("(*({ty}_stored *)a = b, 0)");
        let if_aligned = |store: String| format!("(u64)a % {bytes} ? {plainly} : ({store}, 0)");
        let in_gcc = if_aligned(format!("$0(({words} *)a, ({words})b)"));
        let in_clang = ("__AVX__", "__builtin_nontemporal_store".into(), if_aligned(format!("$0(b, ({ty} *)a)")));
        let ways = [x86(bytes, false, &format!("movntdq{}", 8 * bytes), &in_gcc), Some(in_clang)];
        Some(self.function_of(format!("stream_{ty}"), "int", &["void *", &ty], &ways, &plainly))
    }

    /// A function after which other threads see what was streamed.
    pub(super) fn fence(&mut self) -> String {
        self.function_of("end_streams".into(), "int", &[], &[x86(32, false, "sfence", "$0(), 0")], "0")
    }

    pub(super) fn vector(&mut self, expression: &Expression, Variable { dtype, lanes, .. }: Variable) -> String {
        let ty = self.vector_type(dtype, lanes);
        let mut operands = Vec::new();
        if !matches!(expression, Expression::Splat(_) | Expression::Build(_) | Expression::Load { .. }) {
            expression.for_each_operand(|operand| operands.push(self.in_lanes(operand, lanes)));
        }
        let template = match *expression {
            Expression::Copy(_) => "$0".into(),
            Expression::Load { buffer, offset } => return self.elements(buffer, offset, dtype, lanes),
            Expression::Splat(scalar) => return self.splat(scalar, lanes),
            Expression::Build(ref scalars) => return list(&ty, scalars.iter().map(|&scalar| self.operand(scalar))),
            Expression::Reinterpret(..) => format!("({ty})$0"),
            Expression::Cast(_, from) if from.dtype().size() < dtype.size() => {
                self.widen(from.dtype(), dtype, lanes) + "($0)"
            }
            Expression::Cast(..) => format!("__builtin_convertvector($0, {ty})"),
            Expression::Shuffle(first, _, ref positions) => self.shuffle(first, positions) + "($0, $1)",
            Expression::Select { .. } => self.select(dtype, lanes) + "($0, $1, $2)",
            Expression::MultiplyAdd(..) => self.multiply_add(dtype, lanes) + "($0, $1, $2)",
            Expression::Unary(op, _) => self.vector_unary(op, dtype, lanes),
            Expression::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight, _, count) => {
                let symbol =
                    if matches!(expression, Expression::Binary(BinaryOp::ShiftLeft, ..)) { "<<" } else { ">>" };
                format!("$0 {symbol} {}", self.operand(count))
            }
            Expression::Binary(op, ..) if op.is_comparison() => format!("({ty})({})", (self.dialect.binary)(op, dtype)),
            Expression::Binary(op, ..) => self.vector_binary(op, dtype, lanes),
            _ => unreachable!("{expression:?} gives no vector"),
        };
        expand(&template, dtype, &operands)
    }

    pub(super) fn any(&mut self, mask: Variable) -> String {
        let (ty, bytes) = (self.vector_type(mask.dtype, mask.lanes), usize::from(mask.lanes) * mask.dtype.size());
        let builtin = match bytes {
            64 => "cvtb2mask512".into(),
            _ => format!("pmovmskb{}", 8 * bytes),
        };
        let ways = [x86(bytes, true, &builtin, &format!("$0(({})a) != 0", self.named_type("c8", bytes)))];
        let size = bytes.min(8);
        let words = self.named_type(&format!("u{}", 8 * size), bytes / size);
        let either: Vec<_> = (0..bytes / size).map(|word| format!("(({words})a)[{word}]")).collect();
        let function = self.function_of(format!("any_{ty}"), "bool", &[&ty], &ways, &either.join(" | "));
        format!("{function}({})", name(mask))
    }

    fn vector_unary(&mut self, op: UnaryOp, dtype: DType, lanes: u8) -> String {
        let (ty, bits) = (self.vector_type(dtype, lanes), self.mask_of(dtype, lanes));
        let (scalar, rounding) = match (op, dtype.kind()) {
            (UnaryOp::Negate | UnaryOp::Not, _) => return (self.dialect.unary)(op, dtype),
            (UnaryOp::Abs, Kind::Float) => return format!("({ty})(({bits})$0 & ~({bits})-({ty}){{0}})"),
            (UnaryOp::Abs, Kind::Signed) => return format!("{}(({bits})($0 < 0), -$0, $0)", self.select(dtype, lanes)),
            (UnaryOp::Abs, _) => return "$0".into(),
            (UnaryOp::Round, _) => ("rint", Some(8)),
            (UnaryOp::Floor, _) => ("floor", Some(9)),
            (UnaryOp::Ceil, _) => ("ceil", Some(10)),
            (UnaryOp::Trunc, _) => ("trunc", Some(11)),
            _ => ("sqrt", None),
        };
        let (bytes, suffix) = (usize::from(lanes) * dtype.size(), x86_suffix(dtype, lanes));
        let on_x86 = match (rounding, bytes) {
            (Some(mode), 64) => {
                x86(bytes, false, &format!("rndscale{}_mask", &suffix[..2]), &format!("$0(a, {mode}, a, -1, 4)"))
            }
            (Some(mode), _) => x86(bytes, false, &format!("round{suffix}"), &format!("$0(a, {mode})")),
            (None, 64) => x86(bytes, false, &format!("sqrt{suffix}_mask"), "$0(a, a, -1, 4)"),
            (None, _) => x86(bytes, false, &format!("sqrt{suffix}"), "$0(a)"),
        };
        let ways = [on_x86, arm(if op == UnaryOp::Trunc { "btrunc" } else { scalar }, dtype, lanes, "$0(a)")];
        let each = list(&ty, (0..lanes).map(|lane| expand(&format!("__builtin_{scalar}$F(a[{lane}])"), dtype, &[])));
        self.function_of(format!("{scalar}_{ty}"), &ty, &[&ty], &ways, &each) + "($0)"
    }

    fn vector_binary(&mut self, op: BinaryOp, dtype: DType, lanes: u8) -> String {
        let (ty, bits) = (self.vector_type(dtype, lanes), self.mask_of(dtype, lanes));
        let (short, symbol) = match op {
            BinaryOp::Minimum => ("min", '<'),
            BinaryOp::Maximum => ("max", '>'),
            BinaryOp::CopySign => {
                return format!("({ty})(({bits})$0 ^ (({bits})$0 ^ ({bits})$1) & ({bits})-({ty}){{0}})");
            }
            _ => return (self.dialect.binary)(op, dtype).into(),
        };
        let (select, bytes) = (self.select(dtype, lanes), usize::from(lanes) * dtype.size());
        if !dtype.is_float() {
            return format!("{select}(({bits})($0 {symbol} $1), $0, $1)");
        }
        // The instruction gives its second operand if either is NaN.
        let builtin = format!("{short}{}", x86_suffix(dtype, lanes));
        let on_x86 = match bytes {
            64 => {
                let numbers = format!("__builtin_ia32_cmp{}_mask(a, a, 7, -1, 4)", x86_suffix(dtype, lanes));
                x86(64, false, &format!("{builtin}_mask"), &format!("$0(a, b, a, {numbers}, 4)"))
            }
            _ => x86(bytes, false, &builtin, &format!("{select}(({bits})(a != a), a, $0(a, b))")),
        };
        let plainly = format!("{select}(({bits})((a {symbol} b) | (a != a)), a, b)");
        self.function_of(format!("{short}_{ty}"), &ty, &[&ty, &ty], &[on_x86], &plainly) + "($0, $1)"
    }

    /// gcc would take `__builtin_convertvector` by halves.
    fn widen(&mut self, from: DType, to: DType, lanes: u8) -> String {
        let ([narrow, wide], bytes) =
            ([from, to].map(|dtype| self.vector_type(dtype, lanes)), usize::from(lanes) * to.size());
        let extension = if from.kind() == Kind::Signed { "sx" } else { "zx" };
        let (stem, source, result) = match (from, to) {
            (DType::F32, _) => ("cvtps2pd".into(), "f32", "f64"),
            (_, DType::F64) => ("cvtdq2pd".into(), "i32", "f64"),
            _ if to.size() == 2 => (format!("pmov{extension}bw"), "c8", "i16"),
            _ if to.size() == 4 => (format!("pmov{extension}wd"), "i16", "i32"),
            _ => (format!("pmov{extension}dq"), "i32", "c64"),
        };
        let [source, result] = [source, result].map(|element| self.named_type(element, lanes.into()));
        let rounding = if from == DType::F32 { ", 4" } else { "" };
        let way = match bytes {
            32 => x86(32, true, &format!("{stem}256"), &format!("({wide})$0(({source})a)")),
            64 => x86(
                64,
                true,
                &format!("{stem}512_mask"),
                &format!("({wide})$0(({source})a, ({result}){{0}}, -1{rounding})"),
            ),
            _ => None,
        };
        let each = list(&wide, (0..lanes).map(|lane| format!("a[{lane}]")));
        self.function_of(format!("{wide}_from_{narrow}"), &wide, &[&narrow], &[way], &each)
    }

    fn multiply_add(&mut self, dtype: DType, lanes: u8) -> String {
        let (ty, suffix) = (self.vector_type(dtype, lanes), x86_suffix(dtype, lanes));
        let on_x86 = match usize::from(lanes) * dtype.size() {
            64 => x86(64, false, &format!("vfmadd{suffix}_mask"), "$0(a, b, c, -1, 4)"),
            bytes => x86(bytes, false, &format!("vfmadd{suffix}"), "$0(a, b, c)").map(|way| ("__FMA__", way.1, way.2)),
        };
        let each = (0..lanes).map(|at| expand(&format!("__builtin_fma$F(a[{at}], b[{at}], c[{at}])"), dtype, &[]));
        let ways = [on_x86, arm("fma", dtype, lanes, "$0(a, b, c)")];
        self.function_of(format!("fma_{ty}"), &ty, &[&ty, &ty, &ty], &ways, &list(&ty, each))
    }

    fn select(&mut self, dtype: DType, lanes: u8) -> String {
        let (ty, bits) = (self.vector_type(dtype, lanes), self.mask_of(dtype, lanes));
        let (bytes, mut ways) = (usize::from(lanes) * dtype.size(), Vec::new());
        if dtype.size() >= 4 && bytes < 64 {
            let float = if dtype.size() == 4 { DType::F32 } else { DType::F64 };
            let (builtin, float) = (format!("blendv{}", x86_suffix(float, lanes)), self.vector_type(float, lanes));
            ways.push(x86(bytes, false, &builtin, &format!("({ty})$0(({float})c, ({float})b, ({float})a)")));
        }
        let plainly = format!("({ty})(a & ({bits})b | ~a & ({bits})c)");
        self.function_of(format!("select_{ty}"), &ty, &[&bits, &ty, &ty], &ways, &plainly)
    }

    fn shuffle(&mut self, first: Variable, positions: &[u8]) -> String {
        let [from, to] = [first.lanes, positions.len() as u8].map(|lanes| self.vector_type(first.dtype, lanes));
        let numbers: Vec<_> = positions.iter().map(u8::to_string).collect();
        let way = ("__GNUC__", "__builtin_shufflevector".into(), format!("$0(a, b, {})", numbers.join(", ")));
        let lane = |&at: &u8| format!("{}[{}]", if at < first.lanes { 'a' } else { 'b' }, at % first.lanes);
        let each = list(&to, positions.iter().map(lane));
        self.function_of(format!("pick_{from}_{}", numbers.join("_")), &to, &[&from, &from], &[Some(way)], &each)
    }

    fn splat(&mut self, scalar: Operand, lanes: u8) -> String {
        let ty = self.vector_type(scalar.dtype(), lanes);
        let text = format!("#define ALL_{ty}(a) ({})", list(&ty, (0..lanes).map(|_| "a".into())));
        format!("{}({})", self.definition(format!("ALL_{ty}"), || text), self.operand(scalar))
    }

    fn mask_of(&mut self, dtype: DType, lanes: u8) -> String {
        self.named_type(&format!("i{}", 8 * dtype.size()), lanes.into())
    }

    fn named_type(&mut self, element: &str, lanes: usize) -> String {
        self.definition(format!("{element}x{lanes}"), || format!("VECTOR({element}, {lanes})"))
    }

    /// Defines a function of `a`, `b` and `c`, by the first of `ways` that the compiler has, or else `plainly`.
    fn function_of(
        &mut self,
        name: String,
        result: &str,
        types: &[&str],
        ways: &[Option<Way>],
        plainly: &str,
    ) -> String {
        let text = || {
            let parameters: Vec<_> = types.iter().zip('a'..).map(|(ty, name)| format!("{ty} {name}")).collect();
            let mut text =
                format!("static inline __attribute__((always_inline)) {result} {name}({}) {{\n", parameters.join(", "));
            for (feature, builtin, template) in ways.iter().flatten() {
                let value = template.replace("$0", builtin);
                text += &format!("#if defined({feature}) && __has_builtin({builtin})\n  return {value};\n#endif\n");
            }
            text + &format!("  return {plainly};\n}}")
        };
        self.definition(name.clone(), text)
    }

    fn definition(&mut self, name: String, text: impl FnOnce() -> String) -> String {
        if self.definitions.iter().all(|(known, _)| *known != name) {
            self.definitions.push((name.clone(), text()));
        }
        name
    }
}

fn list(ty: &str, lanes: impl Iterator<Item = String>) -> String {
    format!("({ty}){{{}}}", lanes.collect::<Vec<_>>().join(", "))
}

/// A built-in for a whole register of so many bytes.
fn x86(bytes: usize, is_for_integers: bool, builtin: &str, template: &str) -> Option<Way> {
    let feature = match (bytes, is_for_integers) {
        (16, _) => "__SSE4_1__",
        (32, false) => "__AVX__",
        (32, true) => "__AVX2__",
        (64, _) => "__AVX512BW__",
        _ => return None,
    };
    Some((feature, format!("__builtin_ia32_{builtin}"), template.into()))
}

fn x86_suffix(float: DType, lanes: u8) -> String {
    let (kind, bits) = (if float == DType::F32 { "ps" } else { "pd" }, 8 * usize::from(lanes) * float.size());
    if bits > 128 { format!("{kind}{bits}") } else { kind.into() }
}

/// One of gcc's built-ins for a whole register.
fn arm(builtin: &str, float: DType, lanes: u8, template: &str) -> Option<Way> {
    let mode = if float == DType::F32 { "v4sf" } else { "v2df" };
    let way = ("__aarch64__", format!("__builtin_aarch64_{builtin}{mode}"), template.into());
    (usize::from(lanes) * float.size() == 16).then_some(way)
}
