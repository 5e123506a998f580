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
