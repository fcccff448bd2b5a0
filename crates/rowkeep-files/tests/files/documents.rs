//! JSON and XML documents.

use proptest::prelude::*;
use quick_xml::escape::escape;
use rowkeep_core::Result;
use rowkeep_files::{JsonOptions, JsonlOptions, XmlOptions, read_json, read_xml};
use serde_json::{Value, json};

use crate::harness::{ReadOutcome, drain_both_ways, seeded, store};

fn at_each_chunk_size(read: impl Fn(Option<usize>) -> Result<ReadOutcome>) -> Result<ReadOutcome> {
    let outcome = read(None);
    for bytes in [1, 7] {
        // A document with several faults may be refused for any of them.
        assert_eq!(read(Some(bytes)).ok().as_ref(), outcome.as_ref().ok(), "in chunks of {bytes}");
    }
    outcome
}

fn json(text: &str) -> Result<ReadOutcome> {
    let (_folder, inputs) = store(&[("in.json", text.as_bytes())]);
    at_each_chunk_size(|chunk_bytes| {
        let options = JsonOptions { records: None, objects: JsonlOptions { chunk_bytes, ..Default::default() } };
        drain_both_ways(|| read_json(&inputs, &options))
    })
}

fn xml(bytes: &[u8], options: &XmlOptions) -> Result<ReadOutcome> {
    let (_folder, inputs) = store(&[("in.xml", bytes)]);
    at_each_chunk_size(|chunk_bytes| {
        drain_both_ways(|| read_xml(&inputs, &XmlOptions { chunk_bytes, ..options.clone() }))
    })
}

#[test]
fn an_element_gives_its_columns() {
    let cases = [
        ("<r><a> x </a><b/></r><r><b>1<!-- c -->2</b></r>", "[a, b] 1:  x | / 1: NULL|12"),
        ("<r id='1'>one</r><r id='a\tb&#10;'>t\r\nwo</r>", "[id, r] 1: 1|one / 1: a b\n|t\nwo"),
        ("<r id='1'><x:id>2</x:id><id>3</id></r><r/>", "[id_2, x_id, id] 1: 1|2|3 / 1: NULL|NULL|NULL"),
        ("<r><p>a <b>b</b></p></r><r><p><b>c</b></p></r><r><p>&lt;</p></r>", "[p] 1: a <b>b</b> / 1: <b>c</b> / 1: <"),
        (
            "<r><n/><l k='1'><m>a</m><m>b</m></l><l k='2'>c</l></r><r/>",
            r##"[n, l] 1: |[{"@k":"1","m":["a","b"]},{"@k":"2","#text":"c"}] / 1: NULL|NULL"##,
        ),
        ("<r><a><r>1</r></a></r><r><a/></r>", "[a_r] 1: 1 / 1: NULL"),
        ("<r><a>1<b>2</b></r><r><a>3</a></r>", "[a] 1: malformed-record / 1: 3"),
        ("<r a='1/><r a='2'/></r><r a='3'/>", "[a] 1: malformed-record / 1: 3"),
        (
            "<r a='1' a='2'/><r a='&'/><r>1 < 2</r><r a=1/><r a='&#0;'/><r a='4'/>",
            "[a] 1: malformed-record / 1: malformed-record / 1: malformed-record / 1: malformed-record / 1: malformed-record / 1: 4",
        ),
    ];
    for (records, expected) in cases {
        let options = XmlOptions { records: Some("r".into()), ..Default::default() };
        assert_eq!(xml(format!("<all>{records}</all>").as_bytes(), &options).unwrap().summary(), expected);
    }
}

#[test]
fn a_byte_order_mark_outweighs_the_declaration() {
    let text = "<?xml version='1.0' encoding='UTF-16'?><a><b c='é'/><b/></a>";
    let wide: Vec<u8> = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [&wide, text.as_bytes()] {
        assert_eq!(xml(bytes, &XmlOptions::default()).unwrap().summary(), "--records a/b [c] 1: é / 1: NULL");
    }
}

#[test]
fn a_late_element_is_a_column_if_it_can_matter_and_else_costs_its_record() {
    let text = format!("<all>{}<r a='2'><b>3</b></r></all>", "<r a='1'/>".repeat(10_000));
    let (_folder, inputs) = store(&[("in.xml", text.as_bytes())]);
    let last = |expected: &[&str], ignore_extra| {
        let expected = expected.iter().map(|name| name.to_string()).collect();
        let source = read_xml(&inputs, &XmlOptions { expected, ignore_extra, ..Default::default() }).unwrap();
        crate::harness::drain(source).unwrap().summary().rsplit(": ").next().unwrap().to_string()
    };
    let found = [last(&[], false), last(&["a", "B"], true), last(&["a"], false), last(&["a"], true)];
    assert_eq!(found, ["2|3", "2|3", "field-count", "2"]);
}

#[test]
fn a_document_cut_anywhere_is_an_error() {
    let whole = r#"{"n": 1, "rows": [{"a": "x"}, {"a": [1]}], "end": {"b": true}}"#;
    assert!((0..whole.len()).all(|length| json(&whole[..length]).is_err()));
    let whole = b"<?xml version='1.0'?><all><r a='1'/><r><b>x</b></r><end/></all>";
    let options = XmlOptions { expected: vec!["a".into()], ..Default::default() };
    for length in 0..whole.len() {
        assert!(xml(&whole[..length], &options).is_err(), "{}", whole[..length].escape_ascii());
    }
}

fn rows(outcome: ReadOutcome) -> Vec<Vec<Option<String>>> {
    outcome.records.into_iter().map(|seen| seen.row.unwrap()).collect()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn any_strings_come_out_of_json(texts in prop::collection::vec(r#"[\[\]{}"\\,:é a\n]{0,9}"#, 1..6), is_pretty: bool) {
        let items: Vec<Value> = texts.iter().map(|text| json!({"a": text, "b": {text: [text]}})).collect();
        let document = json!({"before": {"x": texts[0]}, "data": {"items": items}, "next": [texts[0]]});
        let text = if is_pretty { format!("{document:#}") } else { document.to_string() };
        for (row, item) in rows(json(&text).unwrap()).iter().zip(&items) {
            prop_assert_eq!(row[0].as_deref(), item["a"].as_str());
            prop_assert_eq!(&serde_json::from_str::<Value>(row[1].as_ref().unwrap()).unwrap(), &item["b"]);
        }
        prop_assert_eq!(json(&text).unwrap().records.len(), items.len());
    }

    #[test]
    fn any_strings_come_out_of_xml(texts in prop::collection::vec(r#"(</?r>|[<>&"'/!?é a-]){0,6}"#, 2..6)) {
        let record = |text: &String| format!("<r a=\"{0}\"><b>{0}</b>\n<c><![CDATA[{text}]]></c></r>", escape(text));
        let document = format!("<all>{}</all>", texts.iter().map(record).collect::<String>());
        let expected: Vec<_> = texts.iter().map(|text| vec![Some(text.clone()); 3]).collect();
        prop_assert_eq!(rows(xml(document.as_bytes(), &XmlOptions::default()).unwrap()), expected);
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn nonsense_is_never_a_panic(
        markup in r#"<a>(</?[ab]/?>|<b c=|<!\[CDATA\[|\]\]>|<!--|-->|<!DOCTYPE|[<>/"'&;é ?]){0,12}</a>"#,
        brackets in r#"[\[{]("a":|[\[\]{}",\\1é ]){0,12}"#,
    ) {
        let (_folder, inputs) = store(&[("in.xml", markup.as_bytes()), ("in.json", brackets.as_bytes())]);
        let _ = drain_both_ways(|| read_xml(&inputs[..1], &XmlOptions::default()));
        let _ = drain_both_ways(|| read_json(&inputs[1..], &JsonOptions::default()));
    }
}

#[test]
fn the_record_of_a_small_document_is_found() {
    let cases = [
        ("<orders><order id='1'><line n='1'/><line n='2'/></order></orders>", "orders/order"),
        ("<dataset><data><row n='1'/><row n='2'/></data></dataset>", "dataset/data/row"),
        ("<names><name>a</name><name>b</name></names>", "names/name"),
        ("<row n='1'/>\n<row n='2'/>", "row"),
        ("<person><name>a</name><tag>b</tag><tag>c</tag></person>", "person"),
    ];
    for (text, path) in cases {
        assert_eq!(xml(text.as_bytes(), &XmlOptions::default()).unwrap().inferred, [("records".into(), path.into())]);
    }
}
