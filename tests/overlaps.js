// Each text's letters, against every other text, every border and every wire but its own.
() => {
  const found = [], page = document.querySelector("svg .graph > polygon").getBBox();
  const texts = [...document.querySelectorAll("svg text")].filter((t) => t.textContent.trim()).map((text) => {
    const box = text.getBBox(), size = +text.getAttribute("font-size"), base = +text.getAttribute("y");
    return { words: text.textContent, owner: text.closest(".node, .edge"),
             left: box.x, right: box.x + box.width, top: base - 0.75 * size, bottom: base + 0.2 * size };
  });
  texts.forEach((a, i) => {
    if (a.left < page.x || a.right > page.x + page.width || a.top < page.y || a.bottom > page.y + page.height)
      found.push(`${a.words} is cut off`);
    for (const b of texts.slice(0, i))
      if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
        found.push(`${a.words} crosses ${b.words}`);
  });
  for (const line of document.querySelectorAll(":is(.node, .edge) > :is(path, polygon, ellipse)")) {
    const owner = line.parentNode, box = line.getBBox(), pen = (line.getAttribute("stroke-width") ?? 1) / 2;
    const hits = (t, x, y, w, h) =>
      t.left < x + w + pen && x - pen < t.right && t.top < y + h + pen && y - pen < t.bottom;
    const near = texts.filter((t) => hits(t, box.x, box.y, box.width, box.height)
      && !(t.owner == owner && owner.classList.contains("edge")));
    if (line.getAttribute("stroke") == "none") continue;
    for (let at = 0, end = near.length ? line.getTotalLength() : 0; at < end; at += 5) {
      const { x, y } = line.getPointAtLength(at);
      for (const text of near) if (hits(text, x, y, 0, 0)) found.push(`${text.words} crosses ${owner.id}`);
    }
  }
  return [...new Set(found)];
}
