// exactile audit --command 'node examples/percentile.js'
//
// Put your own function in place of this one, and keep the loop below it.

function percentile(values, p) {
  const ordered = [...values].sort((a, b) => a - b);
  const position = ((ordered.length - 1) * p) / 100;
  const low = ordered[Math.floor(position)];
  const high = ordered[Math.ceil(position)];
  return low + (high - low) * (position % 1);
}

// One line out for each line in. Sending `values` back lets the audit see whether they were changed,
// and a result sent as text keeps Infinity, which JSON has no number for.
import("node:readline").then(({ createInterface }) => {
  createInterface({ input: process.stdin }).on("line", (line) => {
    const { values, p } = JSON.parse(line);
    try {
      console.log(JSON.stringify({ result: String(percentile(values, p)), values }));
    } catch (error) {
      console.log(JSON.stringify({ error: String(error) }));
    }
  });
});
