use text_core::{Pattern, PatternError};

#[test]
fn what_cannot_be_matched_in_linear_time_is_refused_by_name() {
    for (source, error) in [
        ("a(?=b)", PatternError::Unsupported("lookahead")),
        ("(?<!a)b", PatternError::Unsupported("lookbehind")),
        (r"(a)\1", PatternError::Unsupported("a backreference")),
        ("((a{99}){99}){99}", PatternError::TooLarge),
        (&format!("{}a{}", "(".repeat(60), ")".repeat(60)), PatternError::TooLarge),
        (&"a".repeat(2001), PatternError::TooLarge),
        ("(a", PatternError::Invalid("unclosed group".into())),
    ] {
        assert_eq!(Pattern::new(source), Err(error));
    }
}

#[test]
fn a_pattern_that_would_backtrack_for_ever_returns() {
    assert!(!Pattern::new("(a+)+$").unwrap().is_match(&format!("{}!", "a".repeat(100_000))));
}

#[test]
fn ordinary_repetitions_are_accepted() {
    for (source, unit, count) in [
        (r"^\w{64}$", "é", 64),
        (r"^\p{L}{100}$", "ж", 100),
        (r"(?i)^[\w.-]{1,253}$", "a.", 126),
        (r"^\w{1000}$", "a", 1000),
        (r"^(\\w\d){1000}$", r"\w7", 1000),
        (r"^.{2000}$", "é", 2000),
    ] {
        let pattern = Pattern::new(source).unwrap_or_else(|error| panic!("{source}: {error}"));
        assert!(pattern.is_match(&unit.repeat(count)), "{source}");
        assert!(!pattern.is_match(&unit.repeat(count + 1)), "{source}");
        assert_eq!(pattern.as_str(), source);
    }
}
