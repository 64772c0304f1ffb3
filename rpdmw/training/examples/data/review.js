const boxes = [...document.querySelectorAll("input")];
document.addEventListener("change", ({ target }) => {
  for (const box of boxes) if (box.value === target.value) box.checked = target.checked;
});
document.querySelector("button").addEventListener("click", () => {
  const lines = new Set(boxes.filter((box) => box.checked).map((box) => `${box.value}\n`));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([...lines]));
  link.download = "rejected.jsonl";
  link.click();
});
