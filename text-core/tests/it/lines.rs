use proptest::prelude::*;
use text_core::{LineSplitter, clip_end, clip_middle, clip_start};

use crate::{pieces, seeded};

fn lines(bytes: &[u8], sizes: &[usize]) -> Vec<String> {
    let (mut splitter, mut lines) = (LineSplitter::new(), Vec::new());
    pieces(bytes, sizes).for_each(|piece| splitter.push(piece, |line| lines.push(line.to_owned())));
    splitter.finish(|line| lines.push(line.to_owned()));
    lines
}

#[test]
fn a_byte_at_a_time_gives_what_a_terminal_shows() {
    for (printed, shown) in [
        ("\u{feff}é€🙂\r\nnext\r\n\r\n", &["é€🙂", "next", ""][..]),
        ("\x1b[1;31mred\x1b[0m and \x1b]8;;http://a\x1b\\link\x1b]8;;\x07\n", &["red and link"]),
        (" 10%\r 55%\r100%\ndone", &["100%", "done"]),
        ("loading...\rok\n", &["okading..."]),
        ("loading...\r\x1b[Kok\nbusy\x1b[2K\x1b[1Gidle\n", &["ok", "idle"]),
        ("spin |\x08/\x08-\0\n", &["spin -"]),
        ("a\x1b]0;a title that never ends\nb\x1b[12\nc\n", &["a", "b", "c"]),
    ] {
        assert_eq!(lines(printed.as_bytes(), &[1]), shown, "{printed:?}");
    }
    assert_eq!(lines(b"a\xffb\xe2\x82\n", &[1]), ["a\u{fffd}b\u{fffd}"]);
}

#[test]
fn the_unfinished_line_can_be_seen() {
    let mut splitter = LineSplitter::new();
    splitter.push(b"first\nPassphrase: \xe2\x82", |_| {});
    assert_eq!(splitter.partial(), "Passphrase: ");
}

#[test]
fn an_endless_line_is_clipped_and_marked_and_its_end_is_seen() {
    let mut block = vec![b'x'; 1 << 16];
    block[100..110].fill(0);
    let mut splitter = LineSplitter::new();
    (0..200).for_each(|_| splitter.push(&block, |_| unreachable!()));
    let mut line = String::new();
    splitter.push(b"END\n", |seen| line = seen.into());
    assert!(
        line.ends_with("xxEND")
            && line.contains("x[…13039667 bytes clipped…]x")
            && line.len() < 66_000
    );
}

#[test]
fn clipping_counts_characters() {
    assert_eq!(
        [clip_end("é€🙂abc", 4), clip_start("é€🙂abc", 4), clip_middle("é€🙂abc", 4)],
        ["é€🙂…", "…abc", "é€…c"]
    );
    assert_eq!([clip_end("é€🙂", 3), clip_middle("é€🙂", 0)], ["é€🙂", ""]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn chunking_changes_no_line(
        parts in prop::collection::vec(prop_oneof![
            8 => prop::sample::select(vec!["\n", "\r", "\r\n", "\x08", "\x1b[K", "\x1b[31m", "\x1b[3D", "\x1b[9G", "\x1b]0;", "\x1b", "é🙂", "text "]).prop_map(Vec::from),
            4 => prop::collection::vec(any::<u8>(), 0..4),
            1 => (0..9usize).prop_map(|blocks| "long€".repeat(blocks.pow(3) * 80).into_bytes()),
        ], 0..16),
        sizes in prop::collection::vec(prop_oneof![1..4usize, 1..5000usize], 1..5),
    ) {
        let (bytes, sizes) = (parts.concat(), [sizes, vec![700]].concat());
        prop_assert!(lines(&bytes, &sizes) == lines(&bytes, &[usize::MAX]));
    }
}
