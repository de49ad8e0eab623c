// Writes from a method of its own.
import java.io.FileOutputStream;
import java.io.IOException;

public class Journal {
  static void append(FileOutputStream out) throws IOException {
    out.write(new byte[7]);
  }

  public static void main(String[] words) throws IOException {
    try (FileOutputStream out = new FileOutputStream("data")) {
      for (int line = 0; line < 100000; line++) append(out);
    }
  }
}
