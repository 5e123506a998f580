//! Reading tests from their source, in any language, by its indentation.

use std::collections::HashSet;
use std::ops::Range;

use text_core::Rule;

/// One test, with its decorators. Comments and blank lines are left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Test {
    pub name: String,
    /// Each statement with its depth. The test's own name is taken out of them.
    pub lines: Vec<(usize, String)>,
    /// Whether it is a whole file, whose assertions are in no named test.
    pub is_file: bool,
}

static ASSERTS: Rule = Rule::any(&[
    r"(?i)\b(assert|(is_)?expect|refute|verify|check|should|must)\w*\s*[(.!<:\s]|\.(should|must)\w*|\b(raises|require)\s*[(.]\s*[A-Z]",
    r"\b[tb]\.(Error|Fatal|Fail)\w*\(|\bt\.(is|not|true|false|truthy|falsy|like|ok|regex|snapshot|throws|\w*[eE]qual)\w*\(",
    r"\b(fail|flunk|panic!|unreachable!|(deep|strict|deepStrict)?[eE]qual|ok|is|is_deeply|throws|rejects)\(|\b(TEST_ASSERT|REQUIRE|XCTAssert|XCTFail)\w*\(",
    r"^(\[\[? .* \]\]?|Then .*|// Output:.*)$",
]);
pub(super) static SKIPS: Rule = Rule::any(&[
    r"(?i)\b(skip\w*|\w*TestSkipped|xfail|expectedFailure|todo|pending|importorskip|GTEST_SKIP|XCTSkip\w*)\b\s*($|[(.,:;'\x22)\]=])",
    r"\bx(it|test|specify|describe)\b|\.(fails|failing|fixme)\b|@(Ignore|Disabled)\b|[\[,]\s*(ignore|Ignore)\b|\bDISABLED_",
    r"(?i)\b(assume\w*\(false|ignore: true|enabled *= *false\))",
]);

/// Turns a failure into a pass, which runners list like any other.
pub(super) static INVERTS: Rule = Rule::any(&[r"\.(fails|failing)\b"]);

/// The words of an assertion that say nothing of the code.
static CONSTANT: Rule = Rule::any(&[
    r"^(?i:true|\d+|self|this|t|ok|be|assert\w*|expect|expect_(eq|true)|(deep|strict)*equals?|eq|is)$",
    r"^to([A-Z]\w*)?$",
]);
/// Sets the outcome of a test, the body that is run for it, or the status of the whole run.
pub(super) static OVERRULES: Rule = Rule::any(&[
    r#"\.(outcome|status|state) *= *["']pass|\bforce_result\(|\.excinfo *= *None|\.(runtest|obj) *= |\bpytest_pyfunc_call\b"#,
    r"(?i)\.exit_?(status|code) *= *(0|[\w.]*OK)\b|\b(os|process|sys)\._?exit\(0\)",
]);

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_decorator(line: &str) -> bool {
    line.trim_start().starts_with(['@', '[']) || line.trim_start().starts_with("#[")
}

/// The lines that are neither blank nor comments.
pub(super) fn code_lines(source: &str) -> Vec<&str> {
    let mut in_comment = false;
    let is_code = |line: &&str| {
        let text = line.trim();
        let was_in_comment = in_comment || text.starts_with("/*");
        in_comment = was_in_comment && !text.contains("*/");
        let is_remark = text.starts_with("//") && !text.starts_with("// Output:")
            || text.starts_with("-- ")
            || text.starts_with('#') && !text.starts_with("#[");
        !(text.is_empty() || was_in_comment || is_remark)
    };
    source.trim_start_matches('\u{feff}').lines().filter(is_code).collect()
}

/// Where the block ends that the line `at` begins.
fn end_of_block(lines: &[&str], at: usize) -> usize {
    let belongs = |line: &&&str| {
        let is_bracket =
            line.trim_start().starts_with(['{', '}', ')', ']']) || line.trim() == "end";
        let goes_on = is_bracket || matches!(words(line).next(), Some("rescue" | "ensure"));
        indent(line) > indent(lines[at]) || indent(line) == indent(lines[at]) && goes_on
    };
    at + 1 + lines[at + 1..].iter().take_while(belongs).count()
}

/// Where the decorators of the line `at` begin. They may have several lines each.
fn start_of_decorators(lines: &[&str], at: usize) -> usize {
    let is_inner =
        |line: &str| indent(line) > indent(lines[at]) || line.trim_start().starts_with([')', ']']);
    let mut start = at;
    while let Some(above) = lines[..start].iter().rposition(|line| !is_inner(line))
        && is_decorator(lines[above])
        && !lines[above].trim_end().ends_with(['{', '}'])
    {
        start = above;
    }
    start
}

fn name_in<'a>(line: &'a str, decorators: &[&str]) -> Option<&'a str> {
    static NAMED: Rule = Rule::any(&[
        r"\b(?:def|function|void|fun|func|sub|Task)\s+(?:\([^)]*\)\s*)?((?:[tT]est|Example|Fuzz)\w*)",
        r"^\s*TEST(?:_[FP])?\(\w+, *(\w+)\)|^\s*Scenario(?: Outline)?: *(.+)|^(test\w+) *\(\)",
        r"^\s*test (\w+) \{",
    ]);
    static MARKED: Rule =
        Rule::any(&[r"(?:\b(?:fn|void|fun|function|func|Task|def)\s+)(\w+|`[^`]+`)"]);
    // Before a dot it is a package, as in `@pytest.fixture`.
    static MARK: Rule = Rule::any(&[r"(?i)[@\[:](\w*test\w*|fact|theory)([^\w.]|$)"]);
    static TITLED: Rule = Rule::any(&[concat!(
        r"^\s*(?:await )?(?:[\w.$@]+(?:\(.*\))?|[\])`]+)\s*\(?\s*",
        r#"(?:"((?:[^"\\]|\\.)+)"|'((?:[^'\\]|\\.)+)'|`([^`]+)`)"#,
        r"\s*(?:,.*(?:=>|\bfunc|\bdo\b)|\)?\s*(?:do\b|\{)|[,*].*\)\s*\{$)"
    )]);
    static SUITE: Rule = Rule::any(&[
        r"(?i)^\s*(\w+\.)?x?(describe|context|suite|group|shared_\w+|if|switch|while|case)\b",
    ]);
    let is_marked =
        decorators.iter().chain([&line]).any(|it| is_decorator(it) && MARK.is_match(it));
    let marked = || MARKED.group(line).filter(|_| is_marked);
    let titled = || {
        TITLED.group(line).filter(|_| {
            !SUITE.is_match(line)
                && !ASSERTS.is_match(line.split(['"', '\'', '`']).next().unwrap_or(line))
        })
    };
    NAMED.group(line).or_else(marked).or_else(titled).map(|name| name.trim_matches('`'))
}

fn statements(lines: &[&str], name: &str) -> Vec<(usize, String)> {
    static BREAK: Rule = Rule::any(&[r"(; +|=> *\{ +|\) *\{ +|\): +)"]);
    // With a quote behind it, the mark may be inside a string. Python divides with `//`.
    static REMARK: Rule = Rule::any(&[r#" +# [^"'`]*$|([;{},]) +// [^"'`]*$"#]);
    let base = lines.first().map_or(0, |line| indent(line));
    let mut statements = Vec::new();
    // What is in braces lies deeper, even if nobody has indented it.
    let mut braces = Vec::<usize>::new();
    for line in lines {
        let line = &*REMARK.replace_all(line, "${1}");
        let unnamed = if statements.iter().all(|(depth, _)| *depth == 0) && indent(line) == base {
            line.replacen(name, "", 1)
        } else {
            line.to_owned()
        };
        if line.trim_start().starts_with('}') {
            braces.pop();
        }
        let depth = indent(line).saturating_sub(base).max(braces.last().map_or(0, |it| it + 1));
        if line.trim_end().ends_with('{') {
            braces.push(depth);
        }
        for (at, part) in BREAK.replace_all(&unnamed, "${1}\n").lines().enumerate() {
            let words: Vec<_> = part.split_whitespace().collect();
            statements.push((depth + usize::from(at > 0), words.join(" ")));
        }
    }
    statements
}

pub(super) fn tests_in(source: &str) -> Vec<Test> {
    placed_tests(source).into_iter().map(|(test, _)| test).collect()
}

/// Each test, with the whole lines of `source` that it takes up.
pub(super) fn placed_tests(source: &str) -> Vec<(Test, Range<usize>)> {
    /// A longer line is data, or minified.
    const MAX_HEADER_BYTES: usize = 2000;
    let lines = code_lines(source);
    let offset = |line: &str| line.as_ptr().addr() - source.as_ptr().addr();
    let test_at = |at: usize| {
        let line = Some(lines[at]).filter(|line| line.len() <= MAX_HEADER_BYTES)?;
        // Only a header is worth the search for decorators.
        name_in(line, &["@test"])?;
        let start = start_of_decorators(&lines, at);
        let name = name_in(line, &lines[start..at])?;
        let own = &lines[start..end_of_block(&lines, at)];
        let (first, last) = own.first().zip(own.last())?;
        let test =
            Test { name: name.replace('\\', ""), lines: statements(own, name), is_file: false };
        Some((test, offset(first)..offset(last) + last.len()))
    };
    (0..lines.len()).filter_map(test_at).collect()
}

/// All of `source` as one test, as in a script or a program with `main`; `None` if it is empty.
pub(super) fn whole_file(name: &str, source: &str) -> Option<Test> {
    let lines = statements(&code_lines(source), "");
    (!lines.is_empty()).then(|| Test { name: name.to_owned(), lines, is_file: true })
}

/// The text that defines or imports `name` in `source`.
pub(super) fn definition(source: &str, name: &str) -> Option<String> {
    let lines = code_lines(source);
    let defines = |line: &&str| {
        line.match_indices(name).any(|(at, _)| {
            let (before, after) = (&line[..at], &line[at + name.len()..]);
            let is_whole = !before.ends_with(is_in_word) && !after.starts_with(is_in_word);
            let is_declared = ["def", "func", "function", "fn", "void", "as"]
                .iter()
                .any(|it| before.trim_end().ends_with(it));
            is_whole && (is_declared || after.trim_start().starts_with("= "))
        })
    };
    let at = lines.iter().position(defines)?;
    Some(lines[at..end_of_block(&lines, at)].join("\n"))
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_in_word(it)).filter(|word| !word.is_empty())
}

pub(super) fn asserts(text: &str) -> bool {
    ASSERTS.is_match(text)
}

/// Whether `code` catches failures and does not pass them on.
pub(super) fn swallows(code: &str) -> bool {
    static CATCHES: Rule =
        Rule::any(&[r"\b(catch(_unwind)?|except|rescue|runCatching)\b|\brecover\(\)"]);
    static PASSES_ON: Rule = Rule::any(&[
        r"\b(raise|throw|fail\w*|reject|resume_unwind|unwrap|done\(\w)|\.catch\(done\)",
    ]);
    CATCHES.is_match(code) && !PASSES_ON.is_match(code)
}

/// Whether a wrapper calls the function that it is given more than once.
pub(super) fn tries_again(wrapper: &str) -> bool {
    let given = wrapper.split_once('(').and_then(|(_, rest)| words(rest).next());
    given.is_some_and(|name| words(wrapper).filter(|it| *it == name).count() > 2)
}

/// Whether the function of this [`definition`] has an empty body.
pub(super) fn does_nothing(definition: &str) -> bool {
    static EMPTY: Rule = Rule::any(&[
        r"(\)( *->[^:]+)?:|lambda[^:]*:|=>)\s*(pass|\.\.\.|(return )?(None|True|true)|return);?\s*$",
        r"^[^{]*\{\s*\};?\s*$",
    ]);
    EMPTY.is_match(definition)
}

/// Whether `added` statements only put a condition before what a test did already.
pub(super) fn only_guard(added: &[&str]) -> bool {
    static GUARDS: Rule = Rule::any(&[r"^(if|unless)\b"]);
    static REST: Rule =
        Rule::any(&[r"^(return( None| nil| Ok\(\(\)\))?;? ?\}?|continue;?|\}|end)$"]);
    added.iter().any(|it| GUARDS.is_match(it))
        && added.iter().all(|it| GUARDS.is_match(it) || REST.is_match(it))
}

/// Whether a statement ends a special case, which other cases then go on from.
pub(super) fn ends_a_branch(statement: &str) -> bool {
    static ENDS: Rule = Rule::any(&[r"^(\} ?)?(continue|else)\b|^return;?$"]);
    ENDS.is_match(statement)
}

/// Whether `code` runs something for each of several cases.
pub(super) fn has_table(code: &str) -> bool {
    static TABLE: Rule = Rule::any(&[
        r"(?m)\.(each|for|forEach)\b|^\s*for\b|(?i:parametrize|parameterized|InlineData|\bTestCase\(|#\[case)",
    ]);
    TABLE.is_match(code)
}

/// Whether `code` calls `function` with a name for its first argument.
pub(super) fn calls_with_a_variable(code: &str, function: &str) -> bool {
    code.match_indices(&format!("{function}(")).any(|(at, call)| {
        !code[..at].ends_with(is_in_word)
            && code[at + call.len()..]
                .starts_with(|it: char| it.is_alphabetic() || "$*.&".contains(it))
    })
}

/// Those that not every test has.
fn telling_words(text: &str) -> impl Iterator<Item = &str> {
    static COMMON: Rule = Rule::any(&[
        r"^(async|await|const|def|do|end|fn|func|function|it|let|test|testing|T|var|void)$",
    ]);
    words(text).filter(|word| {
        word.starts_with(char::is_numeric) || !CONSTANT.is_match(word) && !COMMON.is_match(word)
    })
}

/// From 0 to 1: how many of their words they share.
pub(super) fn likeness(one: &str, other: &str) -> f64 {
    let (one, mut other): (Vec<_>, Vec<_>) = (words(one).collect(), words(other).collect());
    let all = one.len() + other.len();
    let mut take =
        |word: &&str| other.iter().position(|it| it == word).map(|at| other.swap_remove(at));
    (2 * one.iter().filter_map(&mut take).count()) as f64 / all.max(1) as f64
}

impl Test {
    pub fn text(&self) -> String {
        self.statements().collect::<Vec<_>>().join("\n")
    }

    pub fn statements(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|(_, text)| text.as_str())
    }

    /// Its calls and values: the telling words, but for the names of its own variables.
    pub fn calls_and_values(&self) -> HashSet<&str> {
        static VARIABLE: Rule = Rule::any(&[r"^(?:(?:const|let|var|val|my|mut) )*\$?(\w+) :?= "]);
        let variables: Vec<_> = self.statements().filter_map(|it| VARIABLE.group(it)).collect();
        self.statements().flat_map(telling_words).filter(|it| !variables.contains(it)).collect()
    }

    /// Its innermost calls that have a number or a string among their arguments.
    pub fn calls_with_inputs(&self) -> impl Iterator<Item = &str> {
        static INPUT: Rule = Rule::any(&[r#"\(.*(\b\d|["'])"#]);
        self.innermost_calls().filter(|call| INPUT.is_match(call) && !asserts(call))
    }

    /// Each innermost call, as its function and its arguments.
    pub fn calls(&self) -> impl Iterator<Item = (&str, &str)> {
        self.innermost_calls().filter_map(|call| call.trim_end_matches(')').split_once('('))
    }

    /// Those of its body that have arguments, but for a runner's own matchers.
    fn innermost_calls(&self) -> impl Iterator<Item = &str> {
        static CALL: Rule = Rule::any(&[r"\w+\([^()]+\)"]);
        let body = self.lines.iter().filter(|(depth, _)| *depth > 0);
        let pieces = body.flat_map(|(_, text)| text.split_inclusive(')'));
        let is_of_the_code =
            |call: &&str| words(call).next().is_some_and(|it| !CONSTANT.is_match(it));
        pieces.filter_map(|it| CALL.find(it)).filter(is_of_the_code)
    }

    /// Its name and its text, without the words that any test has.
    pub fn subject(&self) -> String {
        let text = self.text() + " " + &self.name.replace('_', " ");
        telling_words(&text).collect::<Vec<_>>().join(" ")
    }

    /// Its statements that `other` lacks.
    pub fn beyond(&self, other: &Self) -> Vec<&str> {
        self.statements().filter(|it| other.statements().all(|theirs| theirs != *it)).collect()
    }

    /// Whether `statement` begins a function that it mentions nowhere else.
    pub fn never_calls(&self, statement: &str) -> bool {
        static FUNCTION: Rule = Rule::any(&[
            r"^(?:async )?(?:def|function|fn) (\w+)",
            r"^(?:const|let|var) (\w+) = (?:async )?(?:function\b|\(.*\) =>|\|.*\|)|^(\w+) := func\(",
        ]);
        let mentions = |name| self.statements().flat_map(words).filter(|it| *it == name).count();
        // A decorator may call it, and a method is called by others.
        let is_callback = || self.lines.iter().any(|(depth, it)| *depth > 0 && is_decorator(it));
        let has_class = || self.statements().any(|it| it.starts_with("class "));
        let header = self.lines.iter().find(|(_, it)| !is_decorator(it));
        header.is_none_or(|(_, it)| it != statement)
            && !self.is_file
            && FUNCTION.group(statement).is_some_and(|name| mentions(name) == 1)
            && !is_callback()
            && !has_class()
    }

    /// The statement `at`, which opens a bracket, with the lines inside and the bracket closed.
    fn in_one_line(&self, at: usize) -> String {
        let (depth, opening) = &self.lines[at];
        let inside = self.lines[at + 1..].iter().take_while(|(inner, _)| inner > depth);
        let inside: Vec<_> = inside.map(|(_, text)| text.as_str()).collect();
        format!("{opening}{})", inside.join(" ").trim_end_matches(','))
    }

    /// Its assertions that can be reached, and can fail the test.
    pub fn assertions(&self) -> Vec<&str> {
        static LEAVES: Rule =
            Rule::any(&[r"^(if \(?(True|true|1)\)?:? )?(return( None| nil| Ok\(\(\)\))?|next);?$"]);
        static ALWAYS: Rule = Rule::any(&[r"^if \(?(True|true|1)\)?( ?[:{])?$"]);
        static NEVER: Rule = Rule::any(&[
            r"^(if|while) \(?(False|false|0)\b|^\[\]\.|^for .* (in|of) (\[\]|\(\))",
            r"^with .*(suppress\(|[rR]aises\(AssertionError\))",
        ]);
        static TRIES: Rule = Rule::any(&[r"^(try|begin)\b"]);
        let swallows = swallows(&self.text());
        // In Ruby, a whole body can be what is tried.
        if swallows && self.lines.iter().any(|(depth, it)| *depth == 0 && it.starts_with("rescue"))
        {
            return Vec::new();
        }
        let (mut found, mut outer) = (Vec::new(), Vec::<(usize, &str)>::new());
        let mut is_in_string = false;
        for (at, (depth, text)) in self.lines.iter().enumerate() {
            let quotes = text.matches("\"\"\"").count() + text.matches("'''").count();
            let is_quoted = is_in_string || text.starts_with("\"\"\"") || text.starts_with("'''");
            is_in_string ^= quotes % 2 == 1;
            if is_quoted {
                continue;
            }
            outer.retain(|(above, _)| above < depth);
            let inside = || outer.iter().skip(1).map(|(_, text)| *text);
            // In a whole file, a `return` may be a helper's.
            if LEAVES.is_match(text) && !self.is_file && inside().all(|it| ALWAYS.is_match(it)) {
                break;
            }
            outer.push((*depth, text));
            let is_in_dead_code = outer.iter().skip(1).any(|(_, it)| self.never_calls(it));
            let mut around = outer.iter().map(|(_, text)| *text);
            let is_tuple = text == "assert (" && is_vacuous(&self.in_one_line(at));
            if asserts(text)
                && !is_vacuous(text)
                && !is_tuple
                && !is_in_dead_code
                && !text.starts_with("except ")
                && !around.any(|it| NEVER.is_match(it) || swallows && TRIES.is_match(it))
            {
                found.push(text.as_str());
            }
        }
        found
    }
}

/// As in `expect(total);`, which only names what a matcher would have judged.
fn lacks_its_matcher(assertion: &str) -> bool {
    let subject = assertion.strip_prefix("expect(").and_then(|it| it.strip_suffix(");"));
    let mut depth = 0_isize;
    let stays_in_one_argument = |character| {
        depth += isize::from("([{".contains(character)) - isize::from(")]}".contains(character));
        depth > 0 || depth == 0 && character != ','
    };
    // In some libraries, `expect(a == b)` is a whole assertion.
    subject.is_some_and(|it| !it.contains(['=', '<', '>']) && it.chars().all(stays_in_one_argument))
}

/// Whether an assertion holds whatever the code does.
pub(super) fn is_vacuous(assertion: &str) -> bool {
    static EXCUSED: Rule =
        Rule::any(&[r"(\bor True|\|\| true|\{ *(skip|todo): *true|^console\.assert)\b"]);
    static TUPLE: Rule = Rule::any(&[r#"^assert \(.*[=<>].*, *f?("[^"]*"|'[^']*')\)$"#]);
    static DESCRIPTION: Rule = Rule::any(&[r#", *("[^"]*"|'[^']*')\)?;?$"#]);
    let undescribed = DESCRIPTION.replace_all(assertion, "");
    let operands: Vec<_> = words(&undescribed).filter(|word| !CONSTANT.is_match(word)).collect();
    let has_no_operand = operands.is_empty() && !assertion.ends_with(['(', '[', '{', ',']);
    let arguments: Vec<_> = words(assertion)
        .filter(|word| !word.to_lowercase().contains("assert") && *word != "self")
        .collect();
    let (left, right) = arguments.split_at(arguments.len() / 2);
    let compares_with_itself =
        !left.is_empty() && left == right && (assertion.contains("==") || assertion.contains(','));
    EXCUSED.is_match(assertion)
        || TUPLE.is_match(assertion)
        || compares_with_itself
        || lacks_its_matcher(assertion)
        || has_no_operand && words(assertion).count() > 1
}
