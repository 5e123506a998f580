//! A line without the parts that change from one item to the next.

const MAX_WORDS: usize = 40;
const VARIABLE: &str = "*";

/// The words of a line that hold no number, path or address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skeleton(Vec<String>);

impl Skeleton {
    /// The skeleton of `text`.
    pub fn of(text: &str) -> Self {
        let mut words: Vec<String> = Vec::new();
        for word in
            text.split(|c: char| c.is_whitespace() || ",=()[]{}".contains(c)).take(4 * MAX_WORDS)
        {
            let word = word.trim_matches(|c: char| !c.is_alphanumeric());
            let varies = word.contains(|c: char| c.is_numeric() || "/._@\\".contains(c));
            let word = if varies { VARIABLE } else { word };
            if !word.is_empty()
                && words.len() < MAX_WORDS
                && !(varies && words.last().is_some_and(|last| last == VARIABLE))
            {
                words.push(word.to_owned());
            }
        }
        Self(words)
    }

    /// Whether they are equal but for an item's name, which can be an ordinary word.
    pub fn resembles(&self, other: &Self) -> bool {
        let (short, long) =
            if self.0.len() <= other.0.len() { (&self.0, &other.0) } else { (&other.0, &self.0) };
        let absent = |words: &[String], from: &[String]| {
            words.iter().filter(|word| !from.contains(word)).count()
        };
        let differing = absent(long, short).max(absent(short, long));
        let shares_a_word = short.iter().any(|word| word != VARIABLE && long.contains(word));
        self == other
            || shares_a_word
                && differing <= (long.len() / 4).max(1)
                && long.len() - short.len() <= long.len() / 3
    }
}
