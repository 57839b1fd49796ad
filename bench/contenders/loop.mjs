// What a person would write with fetch.

const headers = { authorization: `Bearer ${process.env.BENCH_TOKEN}` };
let [count, total, cursor] = [0, 0, ""];
do {
  const response = await fetch(process.argv[2] + cursor, { headers });
  const page = await response.json();
  for (const record of page.data) {
    count += 1;
    total += record.id;
  }
  cursor = page.next_cursor && `&cursor=${page.next_cursor}`;
} while (cursor);
console.log(count, total);
