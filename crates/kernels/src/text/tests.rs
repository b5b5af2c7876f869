//! Text against kernels that are built in Rust, round trips, and bad text.

use std::fmt;

use ndarray::array;
use proptest::prelude::*;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::algebra::any::AnyKernel;
use crate::algebra::operators::Algebra;
use crate::algebra::warp::{Ends, Warp};
use crate::catalogue::*;
use crate::kernel::Kernel;
use crate::testing::expressions;
use crate::text::column::Column;
use crate::text::error::ExpressionError;
use crate::text::expression::Expression;
use crate::text::leaf::Leaf;

#[track_caller]
fn assert_means(text: &str, kernel: impl Into<AnyKernel>) {
    let kernel = kernel.into();
    assert_eq!(text.parse().as_ref(), Ok(&kernel));
    assert_eq!(kernel.to_string().parse(), Ok(kernel));
}

#[track_caller]
fn assert_refused(text: &str, position: usize, words: &str) {
    let error = text.parse::<AnyKernel>().unwrap_err();
    assert!(error.to_string().contains(words), "{error}");
    assert_eq!(error.position(), position, "{error}");
}

fn expression(text: &str) -> Expression {
    text.parse().unwrap()
}

fn leaf(text: &str) -> Leaf {
    match expression(text) {
        Expression::Leaf(leaf) => leaf,
        other => panic!("{other} is not a leaf"),
    }
}

#[test]
fn every_family_has_its_meaning() {
    assert_means("rbf", Rbf::with_sigma(1.0));
    assert_means("rbf(gamma=0.5)", Rbf::with_gamma(0.5));
    assert_means("laplacian(gamma=4)", Laplacian::with_sigma(0.25));
    assert_means("chi_squared(2)", ChiSquared::with_sigma(2.0));
    assert_means("matern12", Matern::one_half(1.0));
    assert_means("matern32(2e-7)", Matern::three_halves(2e-7));
    assert_means("matern52(1E+20)", Matern::five_halves(1e20));
    assert_means("polynomial(2)", Polynomial::up_to_degree(2));
    assert_means("polynomial(3, offset=0)", Polynomial::of_degree(3));
    assert_means("sigmoid", Sigmoid::default());
    assert_means(
        "sigmoid(2, -.5)",
        Sigmoid::with_gamma(2.0).with_offset(-0.5),
    );
    assert_means("linear()", Linear::new());
    assert_means("linear([1, -2])", Linear::with_origin(array![1.0, -2.0]));
    assert_means("cosine", Cosine);
    assert_means("constant(3)", Constant::new(3.0));
    assert_means(
        "wendland(2, 0)",
        Wendland::with_radius(2.0).with_smoothness(0),
    );

    let periodic = Periodic::with_period(12.0).with_sigma(0.7);
    assert_means("periodic(sigma=0.7, period=12)", periodic);
    let mixture = RationalQuadratic::with_sigma(1e-160).with_alpha(1e100);
    assert_means("rational_quadratic(1e-160, 1e100)", mixture);
}

#[test]
fn operators_group_as_in_rust() {
    let rbf = Rbf::default();
    assert_means("cosine + rbf * cosine^3", Cosine + rbf * Cosine.pow(3));
    assert_means("2 * rbf * cosine * 3", 2.0 * rbf * Cosine * 3.0);
    assert_means("(rbf + cosine)[2, 0]", (rbf + Cosine).on_columns([2, 0]));
    assert_means("normalized(rbf)", rbf.normalised());
    assert_means(
        "length_scales(rbf, scales=[1, 2])",
        rbf.with_length_scales([1.0, 2.0]),
    );
    let matrix = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    assert_means(
        "linear_map(rbf, [[1,2,3],[4,5,6]])",
        rbf.after_linear_map(&matrix),
    );
}

#[test]
fn warps_keep_their_knots_rises_and_ends() {
    let trend = Warp::new(vec![-1.0, 0.0, 5.0], vec![2.0, 1.0]).with_ends(Ends::Linear);
    let flat = Warp::new(vec![3.0], vec![]);
    let text = "warped(cosine, [warp([-1, 0, 5], rises=[2, 1], ends=Linear), warp([3], [])])";
    assert_means(text, Cosine.warped([trend, flat]));

    assert_refused(
        "warped(rbf, [warp([1, 0], [1])])",
        14,
        "above the one before",
    );
    assert_refused(
        "warped(rbf, [warp([0, 1], [1], flat)])",
        32,
        "`constant` or `linear`",
    );
}

#[test]
fn spelling_is_forgiven() {
    let text =
        " Rational-Quadratic ( ALPHA = 2 )*chi squared+Matern_32 [ sepal length , 'a''b' ]\n";
    let tidy = "rational_quadratic(alpha=2) * chi_squared + matern32[\"sepal length\", \"a'b\"]";
    assert_eq!(expression(text).to_string(), tidy);
}

#[test]
fn a_precision_is_significant_digits() {
    let text = "123456 * polynomial(125, 0.0012345, 1.26e-9)[1234]^999";
    let rounded = "120000 * polynomial(125, gamma=0.0012, offset=1.3e-9)[1234]^999";
    assert_eq!(
        format!("{:.2}", text.parse::<AnyKernel>().unwrap()),
        rounded
    );
}

#[test]
fn names_are_found_among_the_enclosing_columns() {
    let names = ["age", "w, kg", "3", "t"];
    let kernel = expression(r#"(rbf[t] * cosine["3", 0])["w, kg", t, 2]"#).kernel(&names);
    assert_eq!(
        kernel,
        Ok("(rbf[1] * cosine[2, 0])[1, 3, 2]".parse().unwrap())
    );

    for hidden in ["rbf[age][t]", "linear_map(rbf[age], [[1]])"] {
        let unknown = ExpressionError::UnknownColumn("age".to_owned());
        assert_eq!(expression(hidden).kernel(&names), Err(unknown));
    }
}

#[test]
fn a_leaf_remembers_what_was_given() {
    let rbf = leaf("rbf(gamma=2)");
    assert!(rbf.is_given("sigma"));
    assert!(!leaf("rbf").is_given("sigma"));
    assert_eq!(rbf.argument("sigma"), None);
    assert_eq!(rbf.with_argument("sigma", 3.0), Ok(leaf("rbf(3)")));
    assert!(rbf.with_argument("sigma", -3.0).is_err());
    assert!(rbf.with_argument("period", 3.0).is_err());
    assert!(leaf("linear").with_argument("origin", 3.0).is_err());
}

#[test]
fn an_expression_is_saved_as_its_text() {
    let text = "periodic(12)[t] * rbf";
    let loaded = Expression::deserialize(StrDeserializer::<Error>::new(text)).unwrap();
    assert_eq!(fmt::from_fn(|f| loaded.serialize(f)).to_string(), text);
    assert!(Expression::deserialize(StrDeserializer::<Error>::new("rbf(")).is_err());
}

#[test]
fn errors_give_the_place_and_the_cause() {
    assert_refused("", 1, "expected a kernel");
    assert_refused("rbf + gauss", 7, "the names are rbf, laplacian");
    assert_refused("rbf - linear", 5, "expected `+`, `*`");
    assert_refused("rbf + 2", 7, "constant(2)");
    assert_refused("rbf(width=2)", 5, "it takes sigma, gamma");
    assert_refused("rbf(1, 2)", 8, "too many arguments");
    assert_refused("rbf(1, sigma=2)", 8, "sigma is given twice");
    assert_refused("rbf(1, gamma=2)", 8, "give one of them");
    assert_refused("periodic(sigma=1, 12)", 19, "after a named argument");
    assert_refused("periodic", 1, "needs its period");
    assert_refused("periodic(12, -1)", 14, "sigma");
    assert_refused("laplacian(gamma=0)", 17, "gamma");
    assert_refused("polynomial(2.5)", 12, "whole number");
    assert_refused("rbf^0", 5, "from 1 to 1,000");
    assert_refused("-2 * rbf", 1, "positive");
    assert_refused("rbf(1e999)", 5, "finite");
    assert_refused("length_scales(rbf, [1, 0])", 24, "positive");
    assert_refused("linear_map(rbf, [[1, 0], [1]])", 26, "has length 1");
    assert_refused("2 * (rbf + (linear)", 5, "`(` is never closed");
    assert_refused("rbf[0", 4, "`[` is never closed");
    assert_refused("rbf[\"a]", 5, "`\"` is never closed");
    assert_refused("rbf\u{2003})", 5, "closes nothing");
    assert_refused("rbf[0, age]", 8, "give `age` as its number");
}

#[test]
fn the_depth_limits_are_those_of_any_kernel() {
    type Operation = fn(AnyKernel) -> AnyKernel;
    let operations: [Operation; 6] = [
        |kernel| kernel.warped([Warp::new(vec![0.0], vec![])]).into(),
        |kernel| (kernel + Cosine).into(),
        |kernel| (Cosine * kernel).into(),
        |kernel| kernel.pow(2).into(),
        |kernel| kernel.with_length_scales([1.0]).into(),
        |kernel| kernel.normalised().into(),
    ];
    for operation in operations {
        let mut kernel = AnyKernel::from(Cosine);
        while Kernel::<f64>::check(&kernel).is_ok() {
            assert_eq!(kernel.to_string().parse().as_ref(), Ok(&kernel));
            kernel = operation(kernel);
        }
        assert!(kernel.to_string().parse::<Expression>().is_err());
    }
}

#[test]
fn long_text_gives_a_short_error() {
    for piece in [
        "(",
        "normalised(",
        "rbf+",
        "rbf*",
        "2*",
        "é",
        "9",
        "a ",
        "[0]",
        "\"",
    ] {
        for start in ["", "rbf", "rbf(", "rbf["] {
            let text = format!("{start}{}rbf?", piece.repeat(200_000));
            let message = text.parse::<AnyKernel>().unwrap_err().to_string();
            assert!(message.len() < 400, "{message}");
        }
    }
}

#[test]
fn many_columns_are_found_by_name() {
    let names: Vec<String> = (0..200_000).map(|number| format!("x{number}")).collect();
    let kernel = expression(&format!("cosine[{}]", names.join(","))).kernel(&names);
    assert_eq!(kernel, Ok(Cosine.on_columns(0..names.len()).into()));
}

/// The text without each pair of parentheses in turn.
fn without_each_pair(text: &str) -> Vec<String> {
    let mut openings = Vec::new();
    let mut variants = Vec::new();
    for (index, character) in text.char_indices() {
        if character == '(' {
            openings.push(index);
        } else if character == ')' {
            let mut variant = text.to_owned();
            variant.remove(index);
            variant.remove(openings.pop().unwrap());
            variants.push(variant);
        }
    }
    variants
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn printing_is_exact_and_needs_all_its_parentheses(kernel in expressions(3)) {
        let text = kernel.to_string();
        for variant in without_each_pair(&text) {
            prop_assert_ne!(variant.parse::<AnyKernel>().ok(), Some(kernel.clone()));
        }
        prop_assert_eq!(text.parse(), Ok(kernel));
    }

    #[test]
    fn any_column_name_is_read_back(name in "(?s).{0,4}|[0-9a\"', \\[\\]]{0,4}") {
        let original = Expression::Columns {
            kernel: Box::new(expression("rbf")),
            columns: vec![Column::Name(name)],
        };
        prop_assert_eq!(original.to_string().parse(), Ok(original));
    }

    #[test]
    fn a_mistyped_text_is_refused_or_is_a_sound_kernel(
        kernel in expressions(2),
        place: prop::sample::Index,
        typo in "[-+*^()\\[\\],=.e09 \"'σ]{0,2}",
    ) {
        let mut text = kernel.to_string();
        let index = place.index(text.len());
        text.replace_range(index..=index, &typo);
        if let Ok(parsed) = text.parse::<Expression>() {
            prop_assert_eq!(&expression(&parsed.to_string()), &parsed);
            let built = parsed.kernel(&["a", "b"]);
            prop_assert!(matches!(built, Ok(_) | Err(ExpressionError::UnknownColumn(_))));
        }
    }
}
