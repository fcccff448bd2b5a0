use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal128Array, StringViewArray};
use proptest::prelude::*;
use rowkeep_core::picture::{Picture, Sign, Slot, Usage};
use rowkeep_core::{Batch, Column, DataType, Result, Value};
use rowkeep_files::{FixedColumn, FixedOptions, OutputColumn, OutputOptions, fixed_format, read_fixed};

use crate::harness::{ReadOutcome, drain_both_ways, seeded, store};

pub fn slot(start: usize, picture: &str, usage: Usage, sign: Option<Sign>) -> Slot {
    let picture = Picture::parse(picture, usage, sign).unwrap();
    Slot { start, width: picture.width(), digits: if let Picture::Number(it) = picture { Some(it) } else { None } }
}

pub fn options(slots: &[Slot], encoding: &str) -> FixedOptions {
    let column = |slot: &Slot| FixedColumn {
        name: "c".into(),
        slot: slot.clone(),
        is_converted: false,
        keeps_zeros: false,
        null_on_error: false,
        counts: Vec::new(),
    };
    let columns = slots.iter().map(column).collect();
    let encoding = Some(encoding.into());
    FixedOptions { columns, encoding, strip_blanks: true, ..Default::default() }
}

/// Reads at several chunk sizes, which must all agree.
fn read(bytes: &[u8], options: &FixedOptions) -> Result<ReadOutcome> {
    let (_folder, inputs) = store(&[("in.dat", bytes)]);
    let read = |chunk_bytes| drain_both_ways(|| read_fixed(&inputs, &FixedOptions { chunk_bytes, ..options.clone() }));
    let outcome = read(None);
    [1, 7].into_iter().for_each(|bytes| assert_eq!(read(Some(bytes)), outcome, "in chunks of {bytes}"));
    outcome
}

#[test]
fn numbers_are_read_as_cobol_stores_them() {
    use Sign::*;
    use Usage::*;
    type Case = (&'static str, Usage, Option<Sign>, &'static str, &'static [u8], &'static str);
    let cases: &[Case] = &[
        ("S9V99", Display, None, "utf-8", b"12L", "-1.23"),
        ("S999", Display, None, "utf-8", b"12s", "-123"),
        ("S999", Display, Some(Leading), "utf-8", b"A23", "123"),
        ("S99", Display, Some(TrailingSeparate), "utf-8", b"12-", "-12"),
        ("S99", Display, Some(LeadingSeparate), "cp500", b"\x60\xf1\xf2", "-12"),
        ("S99", Display, None, "cp273", b"\xf1\xd0", "-10"),
        ("999", Display, None, "utf-8", b" 12", "12"),
        ("999", Display, None, "utf-8", b"   ", "NULL"),
        ("999", Display, None, "utf-8", b"12 ", "not-a-number"),
        ("999", Display, None, "utf-8", b"12L", "not-a-number"),
        ("VPP9", Display, None, "utf-8", b"5", "0.005"),
        ("9PP", Display, None, "utf-8", b"5", "500"),
        ("S9(4)", Packed, None, "cp037", b"\x01\x23\x4d", "-1234"),
        ("S9(4)", Packed, None, "cp037", b"\x91\x23\x4c", "not-a-number"),
        ("999", Packed, None, "cp037", b"\x12\x3f", "123"),
        ("999", Packed, None, "cp037", b"\x1a\x3f", "not-a-number"),
        ("999", Packed, None, "cp037", b"\x12\x34", "not-a-number"),
        ("S9(4)", Binary, None, "utf-8", b"\xff\xfe", "-2"),
        ("9(4)", Binary, None, "utf-8", b"\xff\xfe", "65534"),
        ("9(4)", Binary, None, "utf-8", b"\r\n", "3338"),
    ];
    for &(picture, usage, sign, encoding, bytes, expected) in cases {
        let outcome = read(bytes, &options(&[slot(0, picture, usage, sign)], encoding)).unwrap();
        assert_eq!(outcome.summary(), format!("[c] 1: {expected}"), "{picture} of {}", bytes.escape_ascii());
    }
}

#[test]
fn lines_are_records_of_the_right_length() {
    let plain = options(&[slot(0, "XX", Usage::Display, None), slot(2, "XX", Usage::Display, None)], "utf-8");
    let characters = FixedOptions { counts_characters: true, ..plain.clone() };
    let ebcdic = FixedOptions { lines: Some(true), encoding: Some("ebcdic".into()), ..plain.clone() };
    let limited = FixedOptions { max_record: Some(9), ..plain.clone() };
    let cases: &[(&[u8], &FixedOptions, &str)] = &[
        (b"\xef\xbb\xbfabcd\r\n\r\nefg \rhijk  \n\x1a", &plain, "1: ab|cd / 3: ef|g / 4: hi|jk"),
        (b"abc\nabcde\nab\xff\xff\na\0cd\n", &plain, "1: field-count / 2: field-count / 3: bad-encoding / 4: a|cd"),
        ("éb  \naéb\n".as_bytes(), &plain, "1: field-count / 2: bad-encoding"),
        ("ébc \n".as_bytes(), &characters, "1: éb|c"),
        (b"\x81\x82\x83\x84\x15\x81\x40\x83\x40\x0d\x25", &ebcdic, "1: ab|cd / 2: a|c"),
        (b"0123456789abcdef\r\nabcd", &limited, "1: malformed-record / 2: ab|cd"),
    ];
    for (bytes, options, expected) in cases {
        assert_eq!(read(bytes, options).unwrap().summary(), format!("[c, c] {expected}"));
    }
    assert!(read(b"abcd\nab", &plain).unwrap_err().to_string().contains("in.dat: it ends inside line 2"));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn what_is_written_is_read_back(
        rows in prop::collection::vec((any::<i64>(), "[ a-zA-Zéß{]{0,4}[a-z]"), 1..5),
        (whole, scale) in (1..12u8, 1..6u8),
        (usage, sign) in prop::sample::select(vec![
            (Usage::Display, None),
            (Usage::Display, Some(Sign::Leading)),
            (Usage::Display, Some(Sign::LeadingSeparate)),
            (Usage::Display, Some(Sign::TrailingSeparate)),
            (Usage::Packed, None),
            (Usage::Binary, None),
        ]),
        encoding in prop::sample::select(vec!["utf-8", "latin-1", "ibm037", "ibm1141"]),
    ) {
        let slots = [slot(0, "X(9)", Usage::Display, None), slot(9, &format!("S9({whole})V9({scale})"), usage, sign)];
        let numbers: Vec<i128> = rows.iter().map(|(it, _)| i128::from(*it) % 10i128.pow((whole + scale).into())).collect();
        let arrays: Vec<ArrayRef> = vec![
            Arc::new(StringViewArray::from_iter_values(rows.iter().map(|(_, text)| text))),
            Arc::new(Decimal128Array::from(numbers.clone()).with_precision_and_scale(18, scale as i8).unwrap()),
        ];
        let column = |(slot, data_type): (&Slot, DataType)| OutputColumn { slot: Some(slot.clone()), ..Column::new("c", data_type).into() };
        let columns = slots.iter().zip([DataType::TEXT, DataType::exact(18, scale.into())]).map(column).collect();
        let format = fixed_format(&OutputOptions { columns, encoding: Some(encoding.into()), ..Default::default() }).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = format.start(file.reopen().unwrap(), None).unwrap();
        writer.write(&Batch::of_inserts(arrays)).unwrap();
        writer.finish(&mut std::iter::empty()).unwrap();

        let outcome = read(&std::fs::read(file.path()).unwrap(), &options(&slots, encoding)).unwrap();
        let expected = rows.iter().zip(numbers).map(|((_, text), it)| Ok(vec![Some(text.clone()), Value::Decimal(it, scale).to_text()]));
        prop_assert_eq!(outcome.records.into_iter().map(|seen| seen.row).collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }
}

fn described(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16 + 4).to_be_bytes()[..], &[0, 0], bytes].concat()
}

fn variable() -> FixedOptions {
    FixedOptions { has_descriptors: true, ragged: true, ..options(&[slot(0, "X(9)", Usage::Display, None)], "utf-8") }
}

#[test]
fn a_file_of_descriptors_is_whole_or_an_error() {
    let block = described(&[described(b"ab"), described(b"c")].concat());
    let whole = [block.clone(), block.clone()].concat();
    for length in (1..whole.len()).filter(|&length| length != block.len()) {
        assert!(read(&whole[..length], &variable()).is_err(), "cut at {length}");
    }
    let message = |bytes: &[u8]| read(bytes, &variable()).unwrap_err().to_string();
    assert!(message(b"plain text").contains("is no descriptor"));
    assert!(message(&described(b"\0\x05\x01\0a")).contains("spanned"));
    let on_tape = [&[0x80, 0, 0, 10][..], &described(b"ab")].concat();
    assert_eq!(read(&on_tape, &variable()).unwrap().summary(), "[c] 1: ab");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn records_are_the_same_with_blocks_and_without(texts in prop::collection::vec("[a-z\n]{1,9}", 1..9), per_block in 1..4usize) {
        let records: Vec<Vec<u8>> = texts.iter().map(|text| described(text.as_bytes())).collect();
        let blocks: Vec<Vec<u8>> = records.chunks(per_block).map(|block| described(&block.concat())).collect();
        let plain = read(&records.concat(), &variable()).unwrap();
        prop_assert_eq!(Vec::from_iter(plain.records.iter().map(|seen| seen.row.clone().unwrap().remove(0).unwrap())), texts);
        prop_assert_eq!(read(&blocks.concat(), &variable()).unwrap(), plain);
    }
}
