// Draws the tree of layout.py.
#let data = json(bytes(sys.inputs.document))
#let accent = rgb("#17455c")
#let rule = 0.5pt + luma(190)

#set document(title: data.title)
#set page(paper: "a4", margin: 2.4cm, footer: context align(center, text(9pt, luma(90), counter(page).display("1 / 1", both: true))))
#set text(size: 11pt, lang: if data.language == "" { "en" } else { data.language })
#set par(leading: 0.68em, spacing: 1.1em)
#show heading: set text(fill: accent)
#show heading: set block(above: 1.6em, below: 0.8em)
#show link: set text(fill: rgb("#0b5cad"))
#show raw.where(block: true): it => block(fill: luma(245), inset: 8pt, width: 100%, it)
// The fonts that come with Typst have no emoji, and these two carry a comparison's meaning.
#show "✅": "✓"
#show "❌": "✗"

#let sides = (left: left, center: center, right: right)

#let draw(node, within: ()) = {
  let all(nodes) = nodes.map(each => draw(each, within: within)).join()
  let kind = node.kind
  if kind == "text" { node.text }
  else if kind == "paragraph" { all(node.children); parbreak() }
  else if kind == "title" {
    block(below: 1.2em, width: 100%, inset: (bottom: 10pt), stroke: (bottom: 1pt + accent), text(22pt, accent, weight: "bold", all(node.children)))
  }
  else if kind == "heading" { heading(level: node.number, [#all(node.children)]) }
  else if kind == "strong" { strong([#all(node.children)]) }
  else if kind == "em" { emph([#all(node.children)]) }
  else if kind == "s" { strike([#all(node.children)]) }
  else if kind == "code" { raw(node.text) }
  else if kind == "listing" { raw(node.text, block: true) }
  else if kind == "break" { linebreak() }
  else if kind == "hr" { line(length: 100%, stroke: rule) }
  else if kind == "link" { link(node.target, [#all(node.children)]) }
  else if kind == "picture" { image("/" + node.target, alt: node.text) }
  else if kind == "quote" { block(inset: (left: 12pt, y: 4pt), stroke: (left: 2pt + luma(190)), all(node.children)) }
  else if kind == "call" {
    if node.number not in within {
      let note = data.footnotes.at(node.number - 1)
      footnote([#note.children.map(each => draw(each, within: within + (node.number,))).join()])
    }
  }
  else if kind == "list" {
    let items = node.children.map(item => [#all(item.children)])
    if node.number == none { list(spacing: 0.8em, ..items) } else { enum(spacing: 0.8em, start: node.number, ..items) }
  }
  else if kind == "table" {
    let cells(row) = row.children.map(cell => table.cell(align: sides.at(cell.align), [#all(cell.children)]))
    set text(size: node.number * 1pt, number-width: "tabular")
    show table.cell.where(y: 0): set text(weight: "bold")
    table(
      columns: node.widths.map(width => width * 1fr),
      stroke: (x: none, y: rule),
      inset: (x: 0.55em, y: 6pt),
      fill: (_, y) => if y == 0 { rgb("#e6eef2") },
      table.header(..cells(node.children.first())),
      ..node.children.slice(1).map(cells).flatten(),
    )
  }
  else { all(node.children) }
}

#data.blocks.map(draw).join()
