//! Passwords in the arguments and the input of well-known programs.

use memchr::memmem;

use super::quotes::{after_quotes, quoted};
use super::values::{is_placeholder, looks_chosen};
use super::words::Words;
use super::{Span, ahead, behind, run_end, run_start};

/// Where a program takes a password.
#[derive(Clone, Copy)]
enum Place {
    /// After this flag, which may end a group such as `-sSu`, with or without a space.
    Flag(&'static str),
    /// Glued to this flag; `mysql -p app` names a database.
    Glued(&'static str),
    /// After this flag, and there after the user and this sign.
    Login(&'static str, u8),
    /// The last of up to this many words after this one.
    After(&'static str, u8),
    /// The rest of a word that starts so.
    Prefixed(&'static str),
    /// In Oracle's `user/password@service`.
    Slashed,
}

use Place::{After, Flag, Glued, Login, Prefixed, Slashed};

/// The start of a program's name, in order. One that ends in a space is the whole name.
const PROGRAMS: &[(&str, &[Place])] = &[
    ("7z", &[Glued("-p")]),
    ("bcp ", &[Flag("-P")]),
    ("cqlsh ", &[Flag("-p")]),
    (
        "curl ",
        &[Login("-u", b':'), Login("--user", b':'), Login("-U", b':'), Login("--proxy-user", b':')],
    ),
    ("cypher-shell ", &[Flag("-p")]),
    ("expdp ", &[Slashed]),
    ("htpasswd ", &[After("-b", 3)]),
    ("http ", &[Login("-a", b':')]),
    ("https ", &[Login("-a", b':')]),
    ("impdp ", &[Slashed]),
    ("ipmitool ", &[Flag("-P")]),
    ("ldap", &[Flag("-w")]),
    ("lftp ", &[Login("-u", b',')]),
    ("login ", &[Flag("-p")]),
    ("mariadb", &[Glued("-p")]),
    ("mongo", &[Flag("-p")]),
    ("mosquitto_passwd ", &[After("-b", 3)]),
    ("mosquitto_", &[Flag("-P")]),
    ("mysqladmin ", &[Glued("-p"), After("password", 1)]),
    ("mysql", &[Glued("-p")]),
    ("openssl ", &[Flag("-k"), Prefixed("pass:")]),
    (
        "rabbitmqctl ",
        &[After("add_user", 2), After("change_password", 2), After("authenticate_user", 2)],
    ),
    ("rar ", &[Glued("-p"), Glued("-hp")]),
    ("redis-cli ", &[Flag("-a"), After("auth", 2)]),
    ("secret ", &[Flag("--body"), Login("--from-literal", b'=')]),
    ("security ", &[Flag("-p"), Flag("-w")]),
    ("smbclient ", &[Login("-U", b'%'), Login("--user", b'%')]),
    ("sqlcmd ", &[Flag("-P")]),
    ("sqlplus ", &[Slashed]),
    ("ssh-keygen ", &[Flag("-N"), Flag("-P")]),
    ("sshpass ", &[Flag("-p")]),
    ("twine ", &[Flag("-p")]),
    ("unrar ", &[Glued("-p")]),
    ("unzip ", &[Flag("-P")]),
    ("useradd ", &[Flag("-p")]),
    ("usermod ", &[Flag("-p")]),
    ("valkey-cli ", &[Flag("-a"), After("auth", 2)]),
    ("xfreerdp", &[Prefixed("/p:")]),
    ("zip ", &[Flag("-P")]),
];

/// What shows that a command reads a password from its input.
const READERS: &[&str] = &[
    "password-stdin",
    "-token-stdin",
    "--with-token",
    "passphrase-fd 0",
    "chpasswd",
    "passwd ",
    " su ",
    "vault login -",
    "kinit ",
    "cryptsetup ",
    "secret create ",
    "secret set ",
    "secret put ",
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    PROGRAMS.iter().map(|(name, _)| name.trim_end())
}

/// A command of one of those programs, as far as it has been read.
#[derive(Clone, Copy)]
pub(super) struct Invocation {
    program: &'static str,
    places: &'static [Place],
    /// The place that the last word began.
    awaited: Option<Place>,
}

impl Invocation {
    /// Reads the command whose program's name starts at `at`. It is given back if it goes on.
    pub fn begin(text: &[u8], at: usize, spans: &mut Vec<Span>) -> Option<Self> {
        let before = &text[..at];
        if before.last().is_some_and(u8::is_ascii_alphanumeric) && !before.ends_with(br"\n") {
            return None;
        }
        let line = ahead(text, at, 64);
        let name =
            &line[..run_end(line, 0, |it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))];
        let from = after_quotes(text, at + name.len());
        text.get(from).filter(|byte| b" \t,".contains(byte))?;
        let bare = name.strip_suffix(b".exe").unwrap_or(name);
        let &(program, places) =
            PROGRAMS.iter().find(|(known, _)| match known.strip_suffix(' ') {
                Some(whole) => bare == whole.as_bytes(),
                None => bare.starts_with(known.as_bytes()),
            })?;
        Self { program, places, awaited: None }.read(text, from, spans)
    }

    /// Reads the words from `at`. It is given back if the line ends in a backslash.
    pub fn read(mut self, text: &[u8], at: usize, spans: &mut Vec<Span>) -> Option<Self> {
        let mut words = Words::new(text, at);
        let mut last = None;
        for word in words.by_ref() {
            let bytes = &text[word.clone()];
            match self.awaited.take() {
                Some(place @ After(..)) if bytes.starts_with(b"-") => self.awaited = Some(place),
                Some(After(..)) if matches!(bytes, [b'>' | b'<' | b'#', ..] | [b'2', b'>', ..]) => {
                }
                Some(After(start, left)) => {
                    last = Some(word);
                    self.awaited = (left > 1).then(|| After(start, left - 1));
                }
                Some(place) => spans.extend(self.password(place, text, word)),
                None => self.look_at(text, word, spans),
            }
        }
        let goes_on = words.rest() == b"\\";
        if !(goes_on && self.awaited.is_some()) {
            spans.extend(last.filter(|word| !is_placeholder(&text[word.clone()])));
        }
        goes_on.then_some(self)
    }

    /// Looks at a word that no earlier one has claimed.
    fn look_at(&mut self, text: &[u8], word: Span, spans: &mut Vec<Span>) {
        let bytes = &text[word.clone()];
        let is_group = matches!(bytes, [b'-', letters @ ..]
            if letters.len() <= 6 && letters.iter().all(u8::is_ascii_alphabetic));
        // Programs with long flags of one dash, such as `-check`, have no groups.
        let is_group = is_group && self.program != "openssl ";
        for &place in self.places {
            let is_awaited = match place {
                Flag(flag) | Login(flag, _) => match flag.as_bytes() {
                    [b'-', letter] if is_group => bytes.ends_with(&[*letter]),
                    flag => bytes == flag,
                },
                After(start, _) => match start.as_bytes() {
                    [b'-', letter] => is_group && bytes.contains(letter),
                    start => bytes.eq_ignore_ascii_case(start),
                },
                _ => false,
            };
            let glued_at = match place {
                Flag(_) if self.program == "openssl " => None,
                Flag(flag) | Glued(flag) | Login(flag, _) | Prefixed(flag) => {
                    bytes.strip_prefix(flag.as_bytes()).and_then(|rest| match rest {
                        [b'=', ..] => Some(flag.len() + 1),
                        _ => (!flag.starts_with("--")).then_some(flag.len()),
                    })
                }
                Slashed => Some(0),
                After(..) => None,
            };
            if is_awaited && !(matches!(place, Flag(_)) && glued_at.is_some() && bytes.len() > 2) {
                return self.awaited = Some(place);
            }
            if let Some(start) = glued_at.map(|at| word.start + at) {
                let value = quoted(text, start).filter(|_| start < word.end);
                spans.extend(self.password(place, text, value.unwrap_or(start..word.end)));
            }
        }
    }

    /// The password in `value`, which is at `place`.
    fn password(&self, place: Place, text: &[u8], mut value: Span) -> Option<Span> {
        let bytes = &text[value.clone()];
        match place {
            Login(_, sign) => {
                value.start += memchr::memchr(sign, bytes)? + 1;
                if let Some(inside) = quoted(text, value.start).filter(|_| !value.is_empty()) {
                    value = inside;
                }
            }
            Slashed => {
                let slash = memchr::memchr(b'/', bytes).filter(|&slash| slash > 0)?;
                bytes[..slash]
                    .iter()
                    .all(|&it| it.is_ascii_alphanumeric() || it == b'_')
                    .then_some(())?;
                let end = memchr::memrchr(b'@', bytes).filter(|&end| end > slash);
                value = value.start + slash + 1..value.start + end.unwrap_or(bytes.len());
            }
            _ => {}
        }
        let bytes = &text[value.clone()];
        // The name may be that of a container, whose `-p` publishes a port.
        let is_port = matches!(place, Flag("-p") | Glued("-p"))
            && self.program != "sshpass "
            && bytes.iter().all(|&byte| byte.is_ascii_digit() || b":.".contains(&byte));
        // These names are also words, and parts of other commands.
        let is_prose = match self.program {
            "login " => bytes.iter().all(u8::is_ascii_lowercase),
            "security " => !looks_chosen(bytes),
            _ => false,
        };
        (!is_port
            && !is_prose
            && !matches!(bytes, [b'-', b'-', ..] | [b'-', _])
            && !is_placeholder(bytes))
        .then_some(value)
    }
}

fn reads_password(command: &[u8]) -> bool {
    let has = |mark: &str| memmem::find(command, mark.as_bytes()).is_some();
    let is_sudo_reading = || {
        let mut words = command.split(|&byte| byte == b' ').skip_while(|word| *word != b"sudo");
        words.next();
        while let Some(flag) = words.next().filter(|word| word.starts_with(b"-")) {
            if flag.contains(&b'S') || flag == b"--stdin" {
                return true;
            }
            if matches!(flag, b"-u" | b"-g" | b"-p") {
                words.next();
            }
        }
        false
    };
    READERS.iter().any(|mark| has(mark)) || is_sudo_reading()
}

/// What the `echo` or `printf` that ends at `at` pipes to a command that reads a password.
pub(super) fn piped(text: &[u8], at: usize) -> Option<Span> {
    let mut words = Words::new(text, at);
    memchr::memchr(b'|', words.rest())?;
    let last = words.by_ref().last()?;
    let reader = words.rest().strip_prefix(b"|")?;
    let reader = &reader[..memchr::memchr3(b'|', b';', b'&', reader).unwrap_or(reader.len())];
    input(text, last, reader)
}

/// The here-string whose `<<<` ends at `at`, if its command reads a password.
pub(super) fn here_string(text: &[u8], at: usize) -> Option<Span> {
    let line = behind(text, at, 512);
    let reader = &line[run_start(line, line.len(), |byte| !b"|;&".contains(&byte))..];
    input(text, Words::new(text, at).next()?, reader)
}

fn input(text: &[u8], mut word: Span, reader: &[u8]) -> Option<Span> {
    if !reads_password(reader) {
        return None;
    }
    if memmem::find(reader, b"chpasswd").is_some() {
        word.start += memchr::memchr(b':', &text[word.clone()])? + 1;
    }
    let bytes = &text[word.clone()];
    let is_answer = bytes.len() < 4 && !looks_chosen(bytes);
    (!is_placeholder(bytes) && !is_answer).then_some(word)
}
